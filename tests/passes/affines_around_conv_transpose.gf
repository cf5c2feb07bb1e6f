# Factors on both sides of a grouped transpose, and a shift after it.
# passes: all
# target: portable graphfuse
# ops: conv_transpose=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 3, 2, 2] = random(0, 0.4)
  const b: f32[6] = random(0, 0.4)
  const before: f32[4, 1, 1] = random(0, 0.4)
  const after: f32[1, 6, 1, 1] = random(0, 0.4)
  a = elementwise_mul(x, before)
  h = conv_transpose(a, w, b) {groups: 2, strides: [2, 2]}
  m = elementwise_mul(h, after)
  d = elementwise_div(m, 3.0)
  y = elementwise_sub(d, after)
  return y
}
