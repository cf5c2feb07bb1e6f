# Our fused ops become standard ones.
# passes: all
# target: portable
# ops: conv=1 elementwise_add=3 elementwise_mul=1 layer_norm=1 relu=1 silu=1 split=1
# target: graphfuse
# ops: unchanged
graph(x: f32[B, 4, 5, 6]) {
  const w: f32[4, 4, 1, 1] = random(0, 0.4)
  const shift: f32[4] = random(0, 0.4)
  h = fused_conv(x, w, none, x, none, shift) {activation_type: 'relu'}
  n, sum = skip_layer_norm(h, x)
  y = gated_activation(n) {activation_type: 'silu'}
  return y
}
