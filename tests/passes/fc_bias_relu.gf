# The product takes in its bias, from either side, and a relu.
# passes: fc_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: fc=1
# target: portable
# ops: unchanged
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w)
  s = elementwise_add(b, h)
  y = relu(s)
  return y
}
