# A residual before the activation, an affine after it, and a residual last.
# passes: all
# target: graphfuse
# ops: fused_conv=3
# target: portable
# ops: clip=1 conv=2 conv_transpose=1 elementwise_add=2 elementwise_mul=1 hard_swish=1 leaky_relu=1 scale=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 4, 3, 3] = random(0, 0.4)
  const v: f32[4, 4, 3, 3] = random(0, 0.4)
  const u: f32[4, 2, 2, 2] = random(0, 0.4)
  const g: f32[2, 1, 1] = random(0, 0.4)
  h = conv(x, w) {pads: [1, 1, 1, 1]}
  sum = elementwise_add(x, h)
  a = hard_swish(sum)
  s = scale(a) {scale: 1.5, bias: 0.25}
  h2 = conv(s, v) {pads: [1, 1, 1, 1]}
  a2 = clip(h2, 0.0, 0.5)
  late = elementwise_add(a2, x)
  h3 = conv_transpose(late, u)
  a3 = leaky_relu(h3) {alpha: 0.1}
  y = elementwise_mul(a3, g)
  return y
}
