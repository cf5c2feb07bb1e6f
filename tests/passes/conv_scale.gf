# A factor for each channel folds. One along the width stays.
# passes: conv_scale_fuse_pass
# target: portable
# ops: conv=2 elementwise_mul=1
graph(x: f32[B, 2, 6, 6]) {
  const w: f32[4, 2, 3, 3] = random()
  const bias: f32[4] = random()
  const channels: f32[4, 1, 1] = random()
  const columns: f32[4] = random()
  h = conv(x, w, bias)
  a = elementwise_mul(channels, h)
  g = conv(x, w)
  b = elementwise_mul(g, columns)
  return a, b
}
