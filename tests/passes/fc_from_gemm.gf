# A plain gemm is an fc, and one with a factor is not.
# passes: fc_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: fc=1 gemm=1
graph(x: f32[B, 4]) {
  const w: f32[6, 4] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  y = gemm(x, w, b) {transpose_b: true}
  z = gemm(x, w, b) {transpose_b: true, beta: 0.5}
  return y, z
}
