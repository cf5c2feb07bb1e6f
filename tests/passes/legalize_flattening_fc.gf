# The epilogue goes first, and then the product over flattened dims.
# passes: legalize_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# target: portable
# ops: elementwise_add=1 flatten=1 matmul=1 relu=1
graph(x: f32[B, 2, 4]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  y = fc(x, w, b) {activation_type: 'relu'}
  return y
}
