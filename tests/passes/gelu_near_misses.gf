# A rough root, and erf's argument under a tanh.
# passes: gelu_fuse_pass
# target: portable graphfuse
# ops: unchanged
graph(x: f32[B, 8]) {
  u = elementwise_div(x, 1.414)
  t = erf(u)
  s = elementwise_add(t, 1.0)
  p = elementwise_mul(x, s)
  a = elementwise_mul(p, 0.5)
  u2 = elementwise_div(a, 1.4142135)
  t2 = tanh(u2)
  s2 = elementwise_add(t2, 1.0)
  p2 = elementwise_mul(a, s2)
  y = elementwise_mul(p2, 0.5)
  return y
}
