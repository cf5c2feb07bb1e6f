# This constant adds a dim to the result.
# passes: fc_fuse_pass
# target: graphfuse
# ops: elementwise_add=1 fc=1
# refusal: rank(b) <= rank(h)
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[1, 1, 1, 6] = random(0, 0.5)
  h = matmul(x, w)
  y = elementwise_add(h, b)
  return y
}
