# An fc has one matrix.
# passes: fc_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: rank(w) == 2
graph(x: f32[2, S, 8]) {
  const w: f32[2, 8, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w)
  y = elementwise_add(h, b)
  return y
}
