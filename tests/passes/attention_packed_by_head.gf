# Each head holds its own Q | K | V, so no columns are the queries.
# passes: all
# target: graphfuse
# ops: reshape=2 sdpa=1 split=1 transpose=2
graph(x: f32[B, S, 24]) {
  r = reshape(x, [0, 0, 2, 12])
  t = transpose(r) {perm: [0, 2, 1, 3]}
  q, k, v = split(t) {axis: 3}
  m = matmul(q, k) {transpose_y: true}
  p = softmax(m)
  o = matmul(p, v)
  ot = transpose(o) {perm: [0, 2, 1, 3]}
  y = reshape(ot, [0, 0, 8])
  return y
}
