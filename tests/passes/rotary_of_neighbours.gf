# Pairs of neighbours turn.
# passes: all
# target: graphfuse
# ops: rotary_embedding=1
graph(x: f32[B, 2, S, 8], cos: f32[S, 8], sin: f32[S, 8]) {
  a = slice(x, [0], [8], [3], [2])
  b = slice(x, [1], [8], [3], [2])
  n = neg(b)
  n1 = unsqueeze(n, [-1])
  a1 = unsqueeze(a, [-1])
  pairs = concat(n1, a1) {axis: -1}
  t = reshape(pairs, [0, 0, 0, 8])
  c = elementwise_mul(x, cos)
  s = elementwise_mul(t, sin)
  y = elementwise_add(c, s)
  return y
}
