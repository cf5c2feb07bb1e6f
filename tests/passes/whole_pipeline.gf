# Each stage opens the way for the next.
# passes: all
# target: paddle-gpu graphfuse
# ops: fused_fc_elementwise_layernorm=1
# target: paddle-cpu
# ops: elementwise_add=1 fc=1 layer_norm=1
# target: portable
# ops: elementwise_add=2 layer_norm=1 matmul=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.5)
  const b: f32[8] = random(0, 0.5)
  const gamma: f32[8] = random(1, 0.2)
  const beta: f32[8] = random(0, 0.5)
  t = transpose(w)
  p = matmul(x, t)
  unused = exp(p)
  h = elementwise_add(p, b) {axis: 2}
  d = dropout(h)
  sum = elementwise_add(x, d)
  y = layer_norm(sum, gamma, beta)
  out = scale(y)
  return out
}
