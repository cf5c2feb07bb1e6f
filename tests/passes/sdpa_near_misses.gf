# A softmax over the queries, and weights that are an output.
# passes: all
# target: graphfuse
# ops: unchanged
graph(q: f32[B, 2, S, 4], k: f32[B, 2, S, 4], v: f32[B, 2, S, 6]) {
  s = matmul(q, k) {transpose_y: true}
  p = softmax(s) {axis: 2}
  y = matmul(p, v)
  w = softmax(s)
  z = matmul(w, v)
  return y, z, w
}
