# Keys and values from another sequence, with one head for all queries.
# passes: all
# target: graphfuse
# ops: multihead_attention=1
graph(x: f32[B, S, 8], keys: f32[B, T, 4], values: f32[B, T, 4]) {
  q4 = reshape(x, [0, 0, 2, 4])
  q = transpose(q4) {perm: [0, 2, 1, 3]}
  k4 = reshape(keys, [0, 0, 1, 4])
  k = transpose(k4) {perm: [0, 2, 1, 3]}
  v4 = reshape(values, [0, 0, 1, 4])
  v = transpose(v4) {perm: [0, 2, 1, 3]}
  m = matmul(q, k) {transpose_y: true}
  p = softmax(m)
  o = matmul(p, v)
  ot = transpose(o) {perm: [0, 2, 1, 3]}
  y = reshape(ot, [0, 0, 8])
  return y
}
