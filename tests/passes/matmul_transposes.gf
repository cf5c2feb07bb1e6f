# Only a swap of the last two axes is a flag.
# passes: all
# target: portable graphfuse
# ops: matmul=2 transpose=1
graph(a: f32[3, 3, 3], b: f32[3, 3, 3]) {
  at = transpose(a) {perm: [0, 2, 1]}
  bt = transpose(b) {perm: [0, 2, 1]}
  p = matmul(at, bt)
  pt = transpose(p) {perm: [1, 0, 2]}
  y = matmul(pt, b)
  return y
}
