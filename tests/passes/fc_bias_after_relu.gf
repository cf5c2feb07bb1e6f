# A bias must not move before the activation.
# passes: fc_fuse_pass
# target: graphfuse
# ops: elementwise_add=1 fc=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w)
  r = relu(h)
  y = elementwise_add(r, b)
  return y
}
