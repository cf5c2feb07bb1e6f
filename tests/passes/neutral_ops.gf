# Every op here returns its operand.
# passes: neutral_op_removal_pass
# target: portable
# ops: relu=1
graph(x: f32[B, 4], flags: bool[B, 4]) {
  const zeros: f32[4] = 0
  a = elementwise_add(zeros, x)
  b = elementwise_mul(a, 1.0)
  c = elementwise_div(b, 1.0)
  d = elementwise_sub(c, 0.0)
  n = neg(d)
  e = neg(n)
  f = expand(e, [1, 4])
  g = concat(f) {axis: 1}
  h = pad(g, [0, 0, 0, 0])
  i = slice(h, [0], [9], [1])
  j = where(true, i, x)
  k = where(flags, j, j)
  l = clip(k, -inf, inf)
  m = split(l) {axis: 1}
  r = relu(m)
  y = relu(r)
  return y
}
