# C may be 1 where B is not.
# passes: fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: graphfuse
# ops: fused_fc_elementwise_layernorm=1
# target: paddle-gpu
# ops: unchanged
# refusal: shape(skip) ==
graph(x: f32[B, S, 8], skip: f32[C, S, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  h = fc(x, w, b) {in_num_col_dims: 2}
  sum = elementwise_add(h, skip)
  y = layer_norm(sum, gamma, beta)
  return y
}
