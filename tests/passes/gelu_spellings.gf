# The erf form, with its factors in each order.
# passes: all
# target: portable graphfuse
# ops: gelu=5
graph(x: f32[B, 8]) {
  u = elementwise_div(x, 1.4142135)
  t = erf(u)
  s = elementwise_add(t, 1.0)
  p = elementwise_mul(x, s)
  a = elementwise_mul(p, 0.5)
  u2 = elementwise_mul(a, 0.70710678)
  t2 = erf(u2)
  s2 = elementwise_add(1.0, t2)
  h2 = elementwise_mul(a, 0.5)
  b = elementwise_mul(h2, s2)
  u3 = elementwise_mul(b, 0.70710678)
  t3 = erf(u3)
  s3 = elementwise_add(t3, 1.0)
  h3 = elementwise_mul(0.5, s3)
  c = elementwise_mul(b, h3)
  u4 = elementwise_mul(c, 0.70710678)
  t4 = erf(u4)
  s4 = scale(t4) {scale: 0.5, bias: 0.5}
  d = elementwise_mul(c, s4)
  u5 = elementwise_mul(d, 0.70710678)
  t5 = erf(u5)
  s5 = elementwise_add(t5, 1.0)
  p5 = elementwise_mul(d, s5)
  y = elementwise_div(p5, 2.0)
  return y
}
