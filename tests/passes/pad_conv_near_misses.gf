# Another value, another mode, a crop and padded channels.
# passes: pad_conv_fuse_pass
# target: portable
# ops: unchanged
graph(x: f32[B, 2, 6, 6]) {
  const w: f32[3, 2, 3, 3] = random()
  const v: f32[3, 3, 3, 3] = random()
  ones = pad(x, [0, 0, 1, 1, 0, 0, 1, 1], 1.0)
  a = conv(ones, w)
  mirrored = pad(x, [0, 0, 1, 1, 0, 0, 1, 1]) {mode: 'reflect'}
  b = conv(mirrored, w)
  cropped = pad(x, [0, 0, -1, 1, 0, 0, 1, 1])
  c = conv(cropped, w)
  deeper = pad(x, [0, 1, 0, 0, 0, 0, 0, 0])
  d = conv(deeper, v)
  return a, b, c, d
}
