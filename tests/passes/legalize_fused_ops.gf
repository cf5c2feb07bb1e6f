# What a target lacks is taken apart, as far as it must be.
# passes: legalize_pass
# target: graphfuse
# ops: unchanged
# target: paddle-cpu paddle-gpu
# ops: elementwise_add=1 fc=1 layer_norm=1
# target: portable
# ops: elementwise_add=2 layer_norm=1 matmul=1 relu=1
graph(x: f32[B, S, 8], skip: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  y, sum = fused_fc_elementwise_layernorm(x, w, b, skip, gamma, beta) {x_num_col_dims: 2, activation_type: 'relu'}
  return y, sum
}
