# A comparison of positions is the causal mask, and a padding mask stays small beside it.
# passes: all
# target: graphfuse
# ops: sdpa=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, S, 4], v: f32[B, 2, S, 6], keep: bool[B, 1, 1, S]) {
  ks = shape_of(k)
  t = gather(ks, 2)
  keys = range(0, t, 1)
  rows = unsqueeze(keys, [1])
  seen = less_equal(keys, rows)
  both = logical_and(keep, seen)
  b = where(both, 0.0, -inf)
  s = matmul(q, k) {transpose_y: true}
  m = elementwise_add(s, b)
  p = softmax(m)
  lost = is_nan(p)
  w = where(lost, 0.0, p)
  y = matmul(w, v)
  return y
}
