# With gelu, and from the halves of one tensor. The second half as the gate stays.
# passes: all
# target: graphfuse
# ops: elementwise_mul=1 fc=1 gated_activation=3 silu=1 split=1
graph(x: f32[B, S, 8], other: f32[B, 6], third: f32[B, 6]) {
  const wg: f32[8, 16] = random(0, 0.4)
  const wu: f32[8, 16] = random(0, 0.4)
  gate = matmul(x, wg)
  up = matmul(x, wu)
  a = gelu(gate) {approximate: true}
  h = elementwise_mul(a, up)
  g2, u2 = split(x) {axis: 2}
  a2 = gelu(g2)
  h2 = elementwise_mul(a2, u2)
  g3, u3 = split(other) {axis: -1}
  a3 = silu(g3)
  h3 = elementwise_mul(a3, u3)
  u4, g4 = split(third) {axis: -1}
  a4 = silu(g4)
  y = elementwise_mul(a4, u4)
  return h, h2, h3, y
}
