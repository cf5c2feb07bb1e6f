# These look neutral, and are not.
# passes: neutral_op_removal_pass
# target: portable
# ops: unchanged
graph(x: f32[4]) {
  const wide: f32[1, 1, 1] = 0
  a = elementwise_add(x, wide)
  b = elementwise_add(x, 1e-10)
  c = elementwise_sub(0.0, x)
  d = elementwise_div(1.0, x)
  e = slice(x, [-1], [-100], [0], [-1])
  f = elementwise_mul(x, 0.0)
  return a, b, c, d, e, f
}
