# With -inf the guard counts: a row that sees no key gives zeros.
# passes: all
# target: graphfuse
# ops: sdpa=1
# target: portable onnxruntime
# ops: cast=1 elementwise_add=1 elementwise_min=1 elementwise_mul=1 matmul=2 reduce_sum=1 softmax=1 where=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], keep: bool[B, 1, S, T]) {
  s = matmul(q, k) {transpose_y: true}
  b = where(keep, 0.0, -inf)
  m = elementwise_add(s, b)
  p = softmax(m)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, v)
  return y
}
