# A small fill and a bias are no one mask.
# passes: all
# target: graphfuse
# ops: unchanged
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], keep: bool[B, 1, 1, T], bias: f32[S, T]) {
  s = matmul(q, k) {transpose_y: true}
  f = where(keep, s, -1.5)
  m = elementwise_add(f, bias)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
