# The constant has the right length, but lies along another axis.
# passes: fc_fuse_pass
# target: graphfuse
# ops: elementwise_add=1 fc=1
# refusal: attribute axis is 0
graph(x: f32[6, 8]) {
  const w: f32[8, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w)
  y = elementwise_add(h, b) {axis: 0}
  return y
}
