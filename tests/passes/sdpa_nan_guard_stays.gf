# Two finite masks may add up to -inf, and so may a mask that is an input.
# passes: all
# target: portable
# ops: unchanged
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], keep: bool[B, 1, 1, T], seen: bool[S, T], bias: f32[S, T]) {
  s = matmul(q, k) {transpose_y: true}
  a = where(keep, 0.0, -3.4e38)
  b = where(seen, 0.0, -3.4e38)
  both = elementwise_add(a, b)
  m = elementwise_add(s, both)
  p = softmax(m)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, v)
  m2 = elementwise_add(s, bias)
  p2 = softmax(m2)
  lost2 = is_nan(p2)
  z = where(lost2, 0.0, p2)
  return y, z
}
