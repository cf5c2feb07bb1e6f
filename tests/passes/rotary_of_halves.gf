# rotate_half, as most decoders spell it.
# passes: all
# target: graphfuse
# ops: rotary_embedding=1
# target: portable
# ops: concat=1 elementwise_add=1 elementwise_mul=2 neg=1 split=1
graph(x: f32[B, 2, S, 8], cos: f32[S, 8], sin: f32[S, 8]) {
  a = slice(x, [0], [4], [3])
  b = slice(x, [4], [100], [3])
  n = neg(b)
  t = concat(n, a) {axis: -1}
  c = elementwise_mul(x, cos)
  s = elementwise_mul(t, sin)
  y = elementwise_add(c, s)
  return y
}
