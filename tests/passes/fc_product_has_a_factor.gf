# The rule does not mention alpha, so that must hold its default.
# passes: fc_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: attribute alpha
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w) {alpha: 0.5}
  y = elementwise_add(h, b)
  return y
}
