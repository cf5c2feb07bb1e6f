# A fill that is spelled as arithmetic.
# passes: all
# target: graphfuse
# ops: logical_not=1 sdpa=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], drop: bool[B, 1, 1, T]) {
  s = matmul(q, k) {transpose_y: true}
  d = cast(drop) {to: 'f32'}
  n = logical_not(d)
  kept = cast(n) {to: 'f32'}
  a = elementwise_mul(s, kept)
  f = scale(d) {scale: -2}
  m = elementwise_add(a, f)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
