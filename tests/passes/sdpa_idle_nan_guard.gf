# With a finite mask the guard of self-attention does nothing.
# passes: nan_guard_removal_pass
# target: portable
# ops: elementwise_add=1 matmul=5 softmax=1 where=1
graph(x: f32[B, S, 4], drop: bool[B, 1, S]) {
  const wq: f32[4, 4] = random(0, 0.5)
  const wk: f32[4, 4] = random(0, 0.5)
  const wv: f32[4, 6] = random(0, 0.5)
  q = matmul(x, wq)
  k = matmul(x, wk)
  v = matmul(x, wv)
  s = matmul(q, k) {transpose_y: true}
  b = where(drop, -3.4e38, 0.0)
  m = elementwise_add(s, b)
  p = softmax(m)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, v)
  return y
}
