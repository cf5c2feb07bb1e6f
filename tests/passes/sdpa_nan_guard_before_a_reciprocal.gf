# An infinite row of x gives zeros in 1 / v, so only the guard keeps the result finite.
# passes: nan_guard_removal_pass
# target: portable
# ops: unchanged
graph(x: f32[B, S, 4]) {
  const wq: f32[4, 4] = random(0, 0.5)
  const wv: f32[4, 6] = random(0, 0.5)
  q = matmul(x, wq)
  v = matmul(x, wv)
  inverse = elementwise_div(1.0, v)
  s = matmul(q, q) {transpose_y: true}
  p = softmax(s)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, inverse)
  return y
}
