# The bias is as long as the rows of a transposed weight.
# passes: fc_fuse_pass
# target: graphfuse
# ops: fc=1
# target: portable
# ops: unchanged
graph(x: f32[B, S, 8]) {
  const w: f32[6, 8] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = matmul(x, w) {transpose_y: true}
  y = elementwise_add(h, b)
  return y
}
