# A softmax has an axis, and a relu with another reader would be computed twice.
# passes: transpose_pass
# target: portable
# ops: unchanged
graph(x: f32[4, 4]) {
  a = transpose(x)
  p = softmax(a)
  y = transpose(p)
  r = relu(a)
  z = transpose(r)
  return y, z, r
}
