# Attention on tensors of rank 3.
# passes: all
# target: graphfuse
# ops: multihead_attention=1
graph(q: f32[B, S, 4], k: f32[B, T, 4], v: f32[B, T, 6], bias: f32[S, T]) {
  s = matmul(q, k) {transpose_y: true}
  m = elementwise_add(s, bias)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
