# A position bias and a padding mask are added to each other once.
# passes: all
# target: graphfuse
# ops: elementwise_add=1 sdpa=1
# target: portable
# ops: unchanged
graph(q: f32[B, 2, S, 4], k: f32[B, 2, T, 4], v: f32[B, 2, T, 6], bias: f32[2, S, T], pad: f32[B, 1, 1, T]) {
  s = matmul(q, k) {transpose_y: true}
  b = elementwise_add(bias, s)
  m = elementwise_add(b, pad)
  p = softmax(m)
  y = matmul(p, v)
  return y
}
