# A fill by a huge number, before or after an additive mask.
# passes: all
# target: graphfuse
# ops: elementwise_add=1 sdpa=2 where=2
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], keep: bool[B, 1, 1, T], bias: f32[S, T]) {
  s = matmul(q, k) {transpose_y: true}
  f = where(keep, s, -1e38)
  m = elementwise_add(f, bias)
  p = softmax(m)
  y = matmul(p, v)
  s2 = matmul(q, k) {transpose_y: true, alpha: 2}
  b = elementwise_add(s2, bias)
  m2 = where(keep, b, -1e38)
  p2 = softmax(m2)
  z = matmul(p2, v)
  return y, z
}
