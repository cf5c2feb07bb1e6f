# In f16 no scale moves across a sum.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: is_half(w)
graph(x: f16[B, 4, 6, 5]) {
  const w: f16[6, 4, 3, 3] = random(0, 0.5)
  const gamma: f16[6] = random(1, 0.3)
  const beta: f16[6] = random(0, 0.5)
  const mean: f16[6] = random(0, 0.5)
  const variance: f16[6] = random(1, 0.1)
  h = conv(x, w)
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01}
  return y
}
