# A target gets more than a relu only if it asks by name.
# passes: all
# target: graphfuse
# ops: fc=1
# target: paddle-cpu
# ops: elementwise_add=1 fc=1 gelu=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.4)
  const b: f32[8] = random(0, 0.4)
  p = matmul(x, w)
  h = elementwise_add(p, b)
  a = gelu(h)
  y = elementwise_add(x, a)
  return y
}
