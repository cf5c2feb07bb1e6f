# Each half is computed by itself.
# passes: all
# target: graphfuse
# ops: concat=2 rotary_embedding=1
graph(x: f32[B, 2, S, 8], cos: f32[S, 4], sin: f32[S, 4]) {
  a = slice(x, [0], [4], [3])
  b = slice(x, [4], [100], [3])
  ac = elementwise_mul(a, cos)
  bs = elementwise_mul(b, sin)
  bc = elementwise_mul(b, cos)
  sa = elementwise_mul(sin, a)
  low = elementwise_sub(ac, bs)
  high = elementwise_add(bc, sa)
  y = concat(low, high) {axis: 3}
  return y
}
