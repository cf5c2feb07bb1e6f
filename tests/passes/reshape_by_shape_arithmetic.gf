# The batch and the length stay dynamic.
# passes: reshape_pass dead_code_pass
# target: portable
# ops: reshape=1
graph(x: f32[B, S, 8]) {
  s = shape_of(x) {end: 2}
  sizes = concat(s, [2, 4])
  y = reshape(x, sizes)
  return y
}
