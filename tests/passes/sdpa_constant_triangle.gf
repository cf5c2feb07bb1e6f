# A constant causal mask.
# passes: all
# target: graphfuse
# ops: sdpa=1
graph(q: f32[B, 2, 2, 4], k: f32[B, 2, 3, 4], v: f32[B, 2, 3, 4]) {
  const b: f32[2, 3] = [0, 0, -inf, 0, 0, 0]
  s = matmul(q, k) {transpose_y: true}
  m = elementwise_add(s, b)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
