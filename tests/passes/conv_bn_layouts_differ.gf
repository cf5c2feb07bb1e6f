# The norm's channels are the convolution's width.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: last is both
graph(x: f32[B, 4, 5, 8]) {
  const w: f32[6, 4, 3, 3] = random(0, 0.5)
  const gamma: f32[6] = random(1, 0.3)
  const beta: f32[6] = random(0, 0.5)
  const mean: f32[6] = random(0, 0.5)
  const variance: f32[6] = random(1, 0.1)
  h = conv(x, w)
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01, channels_last: true}
  return y
}
