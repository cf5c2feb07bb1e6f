# The convolution keeps its attributes.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: conv=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[6, 2, 3, 3] = random(0, 0.5)
  const gamma: f32[6] = random(1, 0.3)
  const beta: f32[6] = random(0, 0.5)
  const mean: f32[6] = random(0, 0.5)
  const variance: f32[6] = random(1, 0.1)
  h = conv(x, w) {groups: 2, strides: [2, 1], pads: [1, 0, 0, 1]}
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01}
  return y
}
