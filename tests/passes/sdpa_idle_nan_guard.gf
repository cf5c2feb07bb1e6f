# With a finite mask the guard does nothing.
# passes: all
# target: graphfuse
# ops: logical_not=1 sdpa=1
# target: portable
# ops: elementwise_add=1 matmul=2 softmax=1 where=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], drop: bool[B, 1, 1, T]) {
  s = matmul(q, k) {transpose_y: true}
  b = where(drop, -3.4e38, 0.0)
  m = elementwise_add(s, b)
  p = softmax(m)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, v)
  return y
}
