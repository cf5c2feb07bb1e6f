# A query that does not see itself.
# passes: all
# target: graphfuse
# ops: gather=1 less_than=1 range=1 sdpa=1 shape_of=1 unsqueeze=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, S, 4], v: f32[B, 2, S, 6]) {
  ks = shape_of(k)
  t = gather(ks, 2)
  keys = range(0, t, 1)
  rows = unsqueeze(keys, [1])
  seen = less_than(keys, rows)
  s = matmul(q, k) {transpose_y: true}
  m = where(seen, s, -1e38)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
