# With a power or a product, and each way to take the reciprocal root.
# passes: all
# target: graphfuse
# ops: rms_norm=3
graph(x: f32[B, S, 8]) {
  const g: f32[8] = random(0, 0.4)
  p = elementwise_pow(x, 2.0)
  m = reduce_mean(p, [2]) {keep_dim: true}
  v = elementwise_add(m, 0.01)
  root = sqrt(v)
  r = elementwise_div(1.0, root)
  n = elementwise_mul(x, r)
  a = elementwise_mul(g, n)
  q = elementwise_mul(a, a)
  m2 = reduce_mean(q, [-1]) {keep_dim: true}
  v2 = scale(m2) {bias: 0.25}
  r2 = elementwise_pow(v2, -0.5)
  b = elementwise_mul(a, r2)
  q3 = elementwise_mul(b, b)
  m3 = reduce_mean(q3, [-1]) {keep_dim: true}
  v3 = elementwise_add(m3, 0.5)
  r3 = elementwise_pow(v3, 0.5)
  y = elementwise_div(b, r3)
  return y
}
