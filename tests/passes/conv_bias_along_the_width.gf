# The constant has as many elements as there are channels, but lies along the last axis.
# passes: conv_bias_fuse_pass conv_bn_fuse_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: aligned_shape
graph(x: f32[B, 4, 5, 8]) {
  const w: f32[6, 4, 3, 3] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  h = conv(x, w)
  y = elementwise_add(h, b)
  return y
}
