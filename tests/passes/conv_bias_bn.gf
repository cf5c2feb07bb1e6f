# A bias at axis 1 and one of shape [1, C, 1, 1], then the norm.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: conv=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[6, 4, 3, 3] = random(0, 0.5)
  const a: f32[6] = random(0, 0.5)
  const b: f32[1, 6, 1, 1] = random(0, 0.5)
  const gamma: f32[6] = random(1, 0.3)
  const beta: f32[6] = random(0, 0.5)
  const mean: f32[6] = random(0, 0.5)
  const variance: f32[6] = random(1, 0.1)
  p = conv(x, w)
  s = elementwise_add(p, a) {axis: 1}
  h = elementwise_add(b, s)
  y = batch_norm(h, gamma, beta, mean, variance) {epsilon: 0.01}
  return y
}
