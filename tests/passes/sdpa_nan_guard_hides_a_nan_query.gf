# The queries have NaN in them and the values do not, so only the guard keeps the result finite.
# passes: all
# target: graphfuse
# ops: log=1 logical_not=1 sdpa=1
# target: portable
# ops: unchanged
graph(x: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], drop: bool[B, 1, 1, T]) {
  q = log(x)
  s = matmul(q, k) {transpose_y: true}
  b = where(drop, -3.4e38, 0.0)
  m = elementwise_add(s, b)
  p = softmax(m)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, v)
  return y
}
