# True means masked here.
# passes: all
# target: graphfuse
# ops: logical_not=1 sdpa=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], drop: bool[B, 1, 1, T]) {
  s = matmul(q, k) {transpose_y: true}
  m = where(drop, -1.5, s)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
