# The key heads take turns, which is no group.
# passes: all
# target: graphfuse
# ops: expand=2 reshape=2 sdpa=1 unsqueeze=2
graph(q: f32[B, 4, S, 4], k: f32[B, 2, 5, 4], v: f32[B, 2, 5, 4]) {
  k1 = unsqueeze(k, [1])
  k2 = expand(k1, [1, 2, 1, 1, 1])
  k3 = reshape(k2, [-1, 4, 5, 4])
  v1 = unsqueeze(v, [1])
  v2 = expand(v1, [1, 2, 1, 1, 1])
  v3 = reshape(v2, [-1, 4, 5, 4])
  m = matmul(q, k3) {transpose_y: true}
  p = softmax(m)
  y = matmul(p, v3)
  return y
}
