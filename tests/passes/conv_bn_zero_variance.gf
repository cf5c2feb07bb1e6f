# Folding would put infinities into the filter.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: would not be finite
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[2, 4, 3, 3] = random(0, 0.5)
  const one: f32[2] = 1
  const variance: f32[2] = [1, 0]
  h = conv(x, w)
  y = batch_norm(h, one, one, one, variance) {epsilon: 0}
  return y
}
