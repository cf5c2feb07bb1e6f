# A second copy of the filter would enlarge the model.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: would grow
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[64, 4, 3, 3] = random(0, 0.5)
  const gamma: f32[64] = random(1, 0.3)
  const beta: f32[64] = random(0, 0.5)
  const mean: f32[64] = random(0, 0.5)
  const variance: f32[64] = random(1, 0.1)
  h = conv(x, w)
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01}
  z = conv(x, w) {strides: [2, 2]}
  return y, z
}
