# A mask that takes the place of a score is not added to it, which a small number shows.
# passes: all
# target: graphfuse
# ops: sdpa=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], keep: bool[B, 1, 1, T]) {
  s = matmul(q, k) {transpose_y: true}
  m = where(keep, s, -1.5)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
