# The shift may cancel most of the input.
# passes: all
# target: portable graphfuse
# ops: unchanged
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 4, 1, 1] = random(0, 0.4)
  s = scale(x) {bias: -10000}
  y = conv(s, w)
  return y
}
