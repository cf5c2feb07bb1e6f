# The tanh form, with a cube and with x factored out.
# passes: all
# target: portable graphfuse
# ops: gelu=2
graph(x: f32[B, 8]) {
  cube = elementwise_pow(x, 3.0)
  c = elementwise_mul(cube, 0.044715)
  i = elementwise_add(x, c)
  u = elementwise_mul(i, 0.7978845608)
  t = tanh(u)
  s = elementwise_add(t, 1.0)
  h = elementwise_mul(x, 0.5)
  a = elementwise_mul(h, s)
  k = elementwise_mul(a, 0.044715)
  sq = elementwise_mul(k, a)
  j = elementwise_add(sq, 1.0)
  l = elementwise_mul(a, 0.7978845608)
  u2 = elementwise_mul(l, j)
  t2 = tanh(u2)
  s2 = elementwise_add(t2, 1.0)
  h2 = elementwise_mul(a, 0.5)
  y = elementwise_mul(h2, s2)
  return y
}
