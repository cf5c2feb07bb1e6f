# Both orders, and a divisor that is not 6.
# passes: hard_swish_fuse_pass
# target: portable
# ops: clip=1 elementwise_add=1 elementwise_div=1 elementwise_mul=1 hard_swish=2
graph(x: f32[B, 16]) {
  s1 = elementwise_add(x, 3.0)
  c1 = clip(s1, 0.0, 6.0)
  m1 = elementwise_mul(c1, x)
  a = elementwise_div(m1, 6.0)
  s2 = elementwise_add(3.0, x)
  c2 = clip(s2, 0.0, 6.0)
  d2 = elementwise_div(c2, 6.0)
  b = elementwise_mul(x, d2)
  s3 = elementwise_add(x, 3.0)
  c3 = clip(s3, 0.0, 6.0)
  m3 = elementwise_mul(x, c3)
  c = elementwise_div(m3, 6.1)
  return a, b, c
}
