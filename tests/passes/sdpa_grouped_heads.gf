# Each key head serves two query heads in a row.
# passes: all
# target: graphfuse
# ops: sdpa=1
graph(q: f32[B, 4, S, 4], k: f32[B, 2, 5, 4], v: f32[B, 2, 5, 4]) {
  k1 = unsqueeze(k, [2])
  k2 = expand(k1, [1, 1, 2, 1, 1])
  k3 = reshape(k2, [-1, 4, 5, 4])
  v1 = unsqueeze(v, [2])
  v2 = expand(v1, [1, 1, 2, 1, 1])
  v3 = reshape(v2, [-1, 4, 5, 4])
  m = matmul(q, k3) {transpose_y: true}
  p = softmax(m)
  y = matmul(p, v3)
  return y
}
