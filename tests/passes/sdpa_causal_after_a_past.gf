# The last query sees the last key, behind a cache.
# passes: all
# target: graphfuse
# ops: concat=2 sdpa=1
graph(q: f32[B, 2, S, 4], k: f32[B, 2, S, 4], v: f32[B, 2, S, 6], past_k: f32[B, 2, P, 4], past_v: f32[B, 2, P, 6]) {
  all_k = concat(past_k, k) {axis: 2}
  all_v = concat(past_v, v) {axis: 2}
  sizes = shape_of(all_k)
  t = gather(sizes, 2)
  past_sizes = shape_of(past_k)
  past = gather(past_sizes, 2)
  keys = range(0, t, 1)
  queries = range(past, t, 1)
  rows = unsqueeze(queries, [1])
  seen = greater_equal(rows, keys)
  s = matmul(q, all_k) {transpose_y: true}
  m = where(seen, s, -1e38)
  p = softmax(m)
  y = matmul(p, all_v)
  return y
}
