# x * sigmoid(1.702 * x) is a silu, but for factors that the weights can take.
# passes: all
# target: graphfuse
# ops: fc=2
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.4)
  const b: f32[6] = random(0, 0.4)
  const v: f32[6, 8] = random(0, 0.4)
  h = fc(x, w, b) {in_num_col_dims: 2}
  s = elementwise_mul(h, 1.702)
  g = sigmoid(s)
  a = elementwise_mul(h, g)
  y = matmul(a, v)
  return y
}
