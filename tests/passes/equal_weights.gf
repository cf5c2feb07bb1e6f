# Once the weights are one, so are the products.
# passes: weight_sharing_pass common_subexpression_pass
# target: portable
# ops: matmul=2
graph(x: f32[B, 16]) {
  const a: f32[16, 16] = 0.5
  const b: f32[16, 16] = 0.5
  const c: f32[16, 16] = 0.25
  p = matmul(x, a)
  q = matmul(x, b)
  r = matmul(x, c)
  return p, q, r
}
