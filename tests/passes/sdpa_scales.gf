# Scales on the queries, on the keys before and after their transpose, and on the scores.
# passes: all
# target: graphfuse
# ops: sdpa=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6]) {
  qs = scale(q) {scale: 0.5}
  ks = elementwise_div(k, 3.0)
  kt = transpose(ks) {perm: [0, 1, 3, 2]}
  kk = elementwise_mul(0.7, kt)
  s = matmul(qs, kk)
  m = elementwise_div(s, 0.3)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
