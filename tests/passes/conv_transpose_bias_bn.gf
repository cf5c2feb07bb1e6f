# In a grouped transposed filter, an output channel spans two axes.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: conv_transpose=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 3, 2, 2] = random(0, 0.5)
  const b: f32[1] = random(0, 0.5)
  const gamma: f32[6] = random(1, 0.3)
  const beta: f32[6] = random(0, 0.5)
  const mean: f32[6] = random(0, 0.5)
  const variance: f32[6] = random(1, 0.1)
  p = conv_transpose(x, w) {groups: 2, strides: [2, 2]}
  h = elementwise_add(p, b)
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01}
  return y
}
