# Each slice alone would be growth. Together they free the weight.
# passes: constant_folding_pass
# target: portable
# ops: matmul=2
graph(x: f32[B, 64]) {
  const w: f32[128, 64] = random(0, 0.1)
  top = slice(w, [0], [64])
  bottom = slice(w, [64], [128])
  a = matmul(x, top)
  b = matmul(x, bottom)
  return a, b
}
