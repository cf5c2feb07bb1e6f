# Q | V | K is not packed as the op wants.
# passes: all
# target: graphfuse
# ops: multihead_attention=1 split=1
graph(x: f32[B, S, 24]) {
  r = reshape(x, [0, 0, 3, 2, 4])
  t = transpose(r) {perm: [2, 0, 3, 1, 4]}
  q = gather(t, 0)
  k = slice(t, [2], [3], [0]) {dropped: [0]}
  v = gather(t, 1)
  m = matmul(q, k) {transpose_y: true}
  p = softmax(m)
  o = matmul(p, v)
  ot = transpose(o) {perm: [0, 2, 1, 3]}
  y = reshape(ot, [0, 0, 8])
  return y
}
