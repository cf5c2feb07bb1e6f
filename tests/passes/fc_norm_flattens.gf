# The last two dims of x make one row.
# passes: fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: paddle-gpu graphfuse
# ops: fused_fc_elementwise_layernorm=1
graph(x: f32[B, 2, 4], skip: f32[B, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  h = fc(x, w, b)
  sum = elementwise_add(h, skip)
  y = layer_norm(sum, gamma, beta)
  return y
}
