# As a product and as a quotient. The gate of another tensor is no silu.
# passes: all
# target: portable graphfuse
# ops: elementwise_mul=1 sigmoid=1 silu=2
graph(x: f32[B, 8]) {
  s = sigmoid(x)
  a = elementwise_mul(s, x)
  n = neg(a)
  e = exp(n)
  d = elementwise_add(1.0, e)
  b = elementwise_div(a, d)
  g = sigmoid(b)
  y = elementwise_mul(a, g)
  return y
}
