# A factor, a shift and a batch norm for each channel, before a grouped convolution with no padding.
# passes: all
# target: portable graphfuse
# ops: conv=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[6, 2, 3, 3] = random(0, 0.4)
  const shift: f32[4, 1, 1] = random(0, 0.4)
  const gamma: f32[4] = random(1, 0.3)
  const beta: f32[4] = random(0, 0.5)
  const mean: f32[4] = random(0, 0.5)
  const variance: f32[4] = random(1, 0.1)
  const f: f32[4] = [1, 2, -3, 4]
  a = elementwise_div(x, f) {axis: 1}
  s = elementwise_sub(a, shift)
  n = batch_norm(s, gamma, beta, mean, variance)
  y = conv(n, w) {groups: 2}
  return y
}
