# The skip has the length of a row, but lies along another axis.
# passes: broadcast_axis_pass fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: attribute axis is 1
graph(x: f32[B, 8, 8], skip: f32[8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  h = fc(x, w, b) {in_num_col_dims: 2}
  sum = elementwise_add(h, skip) {axis: 1}
  y = layer_norm(sum, gamma, beta)
  return y
}
