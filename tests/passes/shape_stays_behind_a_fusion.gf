# The convolution's result has these sizes too, but a reader there would keep the batch norm from folding.
# passes: all
# target: portable
# ops: conv=1 relu=1 shape_of=1
graph(x: f32[B, 4, H, W]) {
  const w: f32[6, 4, 3, 3] = random(0, 0.5)
  const ones: f32[6] = random(1, 0.1)
  h = conv(x, w) {pads: [1, 1, 1, 1]}
  n = batch_norm(h, ones, ones, ones, ones)
  y = relu(n)
  sizes = shape_of(y)
  return y, sizes
}
