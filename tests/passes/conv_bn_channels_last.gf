# Both ops have the channels last.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: conv=1
graph(x: f32[B, 6, 5, 4]) {
  const w: f32[6, 4, 3, 3] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  const gamma: f32[6] = random(1, 0.3)
  const beta: f32[6] = random(0, 0.5)
  const mean: f32[6] = random(0, 0.5)
  const variance: f32[6] = random(1, 0.1)
  p = conv(x, w) {channels_last: true}
  h = elementwise_add(p, b)
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01, channels_last: true}
  return y
}
