# x + fc(x), with a relu, and with no gamma or beta.
# passes: fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: paddle-gpu graphfuse
# ops: fused_fc_elementwise_layernorm=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  h = fc(x, w, b) {in_num_col_dims: 2, activation_type: 'relu'}
  sum = elementwise_add(x, h)
  y = layer_norm(sum)
  return y
}
