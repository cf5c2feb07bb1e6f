# The order, an attribute, the sign of a zero, or a write in between differs.
# passes: common_subexpression_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
graph(x: f32[B, 4], z: f32[B, 4]) {
  var v: f32[B, 4]
  a = elementwise_sub(x, z)
  b = elementwise_sub(z, x)
  c = softmax(x)
  d = softmax(x) {axis: 0}
  e = elementwise_div(x, 0.0)
  g = elementwise_div(x, -0.0)
  store(v, x)
  old = load(v)
  h = exp(old)
  store(v, z)
  new = load(v)
  k = exp(new)
  return a, b, c, d, e, g, h, k
}
