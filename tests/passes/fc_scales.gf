# Factors on both sides go into the weights. One along the rows does not.
# passes: all
# target: graphfuse
# ops: elementwise_mul=1 fc=1
graph(x: f32[B, 8, 8]) {
  const w: f32[8, 8] = random(0, 0.4)
  const b: f32[8] = random(0, 0.4)
  const columns: f32[8] = random(0, 0.4)
  const rows: f32[8, 1] = random(0, 0.4)
  s = elementwise_div(x, 3.0)
  h = fc(s, w, b) {in_num_col_dims: 2, transpose_w: true}
  c = elementwise_mul(h, columns)
  y = elementwise_mul(c, rows)
  return y
}
