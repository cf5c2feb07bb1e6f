# Strided branches merge at their offset. Two that cross do not.
# passes: all
# target: portable
# ops: conv=3 elementwise_add=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 4, 3, 3] = random(0, 0.4)
  const v: f32[4, 4, 2, 1] = random(0, 0.4)
  const tall: f32[4, 4, 3, 1] = random(0, 0.4)
  const flat: f32[4, 4, 1, 3] = random(0, 0.4)
  a = conv(x, w) {pads: [1, 1, 1, 1], strides: [2, 2]}
  b = conv(x, v) {pads: [0, 0, 1, 0], strides: [2, 2]}
  h = elementwise_add(a, b)
  c = conv(h, tall) {pads: [1, 0, 1, 0]}
  d = conv(h, flat) {pads: [0, 1, 0, 1]}
  y = elementwise_add(c, d)
  return y
}
