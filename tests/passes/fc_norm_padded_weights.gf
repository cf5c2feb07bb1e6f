# The rule does not mention padding_weights.
# passes: fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: attribute padding_weights
graph(x: f32[B, S, 8], skip: f32[B, S, 8]) {
  const w: f32[12, 12] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  h = fc(x, w, b) {in_num_col_dims: 2, padding_weights: true}
  sum = elementwise_add(h, skip)
  y = layer_norm(sum, gamma, beta)
  return y
}
