# Paddle's kernel throws on a relu with no bias.
# passes: fc_fuse_pass
# target: graphfuse
# ops: fc=1
# target: portable paddle-cpu paddle-gpu
# ops: unchanged
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  h = matmul(x, w)
  y = relu(h)
  return y
}
