# A classifier reads one token, for which all keys and values count.
# passes: all
# target: graphfuse
# ops: fc=3 fused_fc_elementwise_layernorm=1 gather=1 multihead_attention=1 squeeze=1
# target: portable
# ops: elementwise_add=3 gather=1 layer_norm=1 matmul=6 reshape=4 softmax=1 squeeze=1 transpose=3
graph(x: f32[B, S, 8]) {
  const wo: f32[8, 8] = random(0, 0.4)
  const wq: f32[8, 8] = random(0, 0.4)
  const wk: f32[8, 8] = random(0, 0.4)
  const wv: f32[8, 8] = random(0, 0.4)
  const bq: f32[8] = random(0, 0.4)
  const bv: f32[8] = random(0, 0.4)
  q3 = fc(x, wq, bq) {in_num_col_dims: 2}
  k3 = matmul(x, wk)
  v3 = fc(x, wv, bv) {in_num_col_dims: 2}
  q4 = reshape(q3, [0, 0, 2, 4])
  q = transpose(q4) {perm: [0, 2, 1, 3]}
  k4 = reshape(k3, [0, 0, 2, 4])
  k = transpose(k4) {perm: [0, 2, 1, 3]}
  v4 = reshape(v3, [0, 0, 2, 4])
  v = transpose(v4) {perm: [0, 2, 1, 3]}
  m = matmul(q, k) {transpose_y: true, alpha: 0.5}
  p = softmax(m)
  o = matmul(p, v)
  ot = transpose(o) {perm: [0, 2, 1, 3]}
  y = reshape(ot, [0, 0, 8])
  h = matmul(y, wo)
  sum = elementwise_add(h, x)
  n = layer_norm(sum)
  first = gather(n, 0) {axis: 1}
  return first
}
