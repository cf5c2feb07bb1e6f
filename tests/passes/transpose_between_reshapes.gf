# This is how exporters transpose the keys.
# passes: transpose_pass dead_code_pass
# target: portable
# ops: transpose=1
graph(x: f32[2, 5, 3, 4]) {
  heads = transpose(x) {perm: [0, 2, 1, 3]}
  merged = reshape(heads, [-1, 5, 4])
  t = transpose(merged) {perm: [0, 2, 1]}
  y = reshape(t, [2, 3, 4, 5])
  return y
}
