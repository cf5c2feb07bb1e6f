# Zero padding of the spatial axes adds to the convolution's own.
# passes: pad_conv_fuse_pass
# target: portable
# ops: conv=1
graph(x: f32[B, 2, 2, 3]) {
  const w: f32[3, 2, 3, 3] = random()
  p = pad(x, [0, 0, 5, 1, 0, 0, 2, 4], 0.0)
  y = conv(p, w) {pads: [0, 1, 1, 0]}
  return y
}
