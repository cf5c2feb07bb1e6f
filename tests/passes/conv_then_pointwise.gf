# A pointwise convolution merges unless it pads, or widens a bottleneck.
# passes: all
# target: portable
# ops: conv=3
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[6, 4, 3, 3] = random(0, 0.4)
  const b: f32[6] = random(0, 0.4)
  const v: f32[2, 6, 1, 1] = random(0, 0.4)
  const c: f32[2] = random(0, 0.4)
  const u: f32[30, 2, 1, 1] = random(0, 0.4)
  const t: f32[1, 30, 1, 1] = random(0, 0.4)
  h = conv(x, w, b) {pads: [1, 1, 1, 1]}
  neck = conv(h, v, c)
  wide = conv(neck, u)
  y = conv(wide, t) {pads: [1, 1, 1, 1]}
  return y
}
