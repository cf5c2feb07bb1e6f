# As GPT-2 is exported.
# passes: fc_fuse_pass dead_code_pass
# target: graphfuse
# ops: fc=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 6] = random()
  const b: f32[6] = random()
  rows = reshape(x, [-1, 8])
  h = gemm(rows, w, b)
  s = shape_of(x) {end: 2}
  sizes = concat(s, [6])
  y = reshape(h, sizes)
  return y
}
