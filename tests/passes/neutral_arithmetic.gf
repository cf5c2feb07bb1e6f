# Each of these returns its operand.
# passes: neutral_op_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: exp=1
graph(x: f32[B, 4]) {
  const ones: f32[4] = 1
  a = elementwise_add(0.0, x)
  b = elementwise_sub(a, 0.0)
  c = elementwise_mul(b, ones)
  d = elementwise_div(c, 1.0)
  e = elementwise_pow(d, 1.0)
  n = neg(e)
  m = neg(n)
  y = exp(m)
  return y
}
