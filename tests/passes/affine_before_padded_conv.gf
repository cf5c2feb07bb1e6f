# The padding would not be shifted, so only the factor folds.
# passes: all
# target: portable graphfuse
# ops: conv=1 scale=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 4, 3, 3] = random(0, 0.4)
  s = elementwise_add(x, 0.5)
  a = elementwise_mul(s, 3.0)
  y = conv(a, w) {pads: [0, 0, 0, 1]}
  return y
}
