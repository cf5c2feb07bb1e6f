# A bias of shape [1, 1, N] runs along the last axis too.
# passes: fc_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: fc=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[1, 1, 6] = random(0, 0.5)
  h = matmul(x, w)
  y = elementwise_add(h, b)
  return y
}
