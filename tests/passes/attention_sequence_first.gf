# PyTorch's own module swaps the batch and the sequence, and merges the heads with the batch.
# passes: all
# target: graphfuse
# ops: fc=2 multihead_attention=1
graph(x: f32[3, 5, 8]) {
  const w: f32[8, 24] = random(0, 0.4)
  const wo: f32[8, 8] = random(0, 0.4)
  xt = transpose(x) {perm: [1, 0, 2]}
  all = matmul(xt, w)
  q3, k3, v3 = split(all) {axis: 2}
  qr = reshape(q3, [5, 6, 4])
  qt = transpose(qr) {perm: [1, 0, 2]}
  q = reshape(qt, [3, 2, 5, 4])
  kr = reshape(k3, [5, 6, 4])
  kt = transpose(kr) {perm: [1, 0, 2]}
  k = reshape(kt, [3, 2, 5, 4])
  vr = reshape(v3, [5, 6, 4])
  vt = transpose(vr) {perm: [1, 0, 2]}
  v = reshape(vt, [3, 2, 5, 4])
  m = matmul(q, k) {transpose_y: true}
  p = softmax(m)
  o = matmul(p, v)
  ot = transpose(o) {perm: [2, 0, 1, 3]}
  rows = reshape(ot, [15, 8])
  h = matmul(rows, wo) {transpose_y: true}
  back = reshape(h, [5, 3, 8])
  y = transpose(back) {perm: [1, 0, 2]}
  return y
}
