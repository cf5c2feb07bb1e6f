# From the standard ops, for each target.
# passes: fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: paddle-gpu graphfuse
# ops: fused_fc_elementwise_layernorm=1
# target: paddle-cpu
# ops: elementwise_add=1 fc=1 layer_norm=1
# refusal: target paddle-cpu lacks
# target: portable
# ops: unchanged
# refusal: target portable lacks
graph(x: f32[B, S, 8], skip: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  p = matmul(x, w)
  h = elementwise_add(p, b)
  sum = elementwise_add(h, skip)
  y = layer_norm(sum, gamma, beta) {begin_norm_axis: 2, epsilon: 0.0005}
  return y
}
