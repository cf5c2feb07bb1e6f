# The fused op normalises single rows.
# passes: fc_fuse_pass fc_elementwise_layernorm_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: unchanged
# refusal: axis in [-1, rank(sum) - 1]
graph(x: f32[B, S, 8], skip: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  h = fc(x, w, b) {in_num_col_dims: 2}
  sum = elementwise_add(h, skip)
  y = layer_norm(sum) {begin_norm_axis: 1}
  return y
}
