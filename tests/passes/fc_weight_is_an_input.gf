# Only a constant can be packed ahead.
# passes: fc_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: is not a constant
graph(x: f32[B, S, 8], w: f32[8, 6]) {
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w)
  y = elementwise_add(h, b)
  return y
}
