# Either operand order, equal constants and equal shapes merge. Constants of opposite zeros do not.
# passes: common_subexpression_pass
# target: portable
# ops: elementwise_div=2 elementwise_mul=1 elementwise_sub=2 relu=1 shape_of=1
graph(x: f32[B, 4]) {
  r = relu(x)
  a = elementwise_mul(r, 2.0)
  b = elementwise_mul(2.0, r)
  c = elementwise_sub(x, r)
  d = elementwise_sub(r, x)
  s = shape_of(x)
  t = shape_of(r)
  e = elementwise_div(x, 0.0)
  f = elementwise_div(x, -0.0)
  return a, b, c, d, s, t, e, f
}
