# A softmax over the rows, a product that is read again, and a cut across the columns.
# passes: all
# target: portable
# ops: unchanged
graph(x: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.4)
  const v: f32[8, 8] = random(0, 0.4)
  const u: f32[8, 8] = random(0, 0.4)
  h = matmul(x, w)
  p = softmax(h) {axis: 1}
  a = gather(p, 0) {axis: 1}
  g = matmul(x, v)
  r = relu(g)
  b = gather(r, 0) {axis: 1}
  f = matmul(x, u)
  n = layer_norm(f)
  c = gather(n, 0) {axis: 2}
  return a, b, g, c
}
