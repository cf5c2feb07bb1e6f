# A factor along another axis is no gamma, although it has as many elements.
# passes: all
# target: portable graphfuse
# ops: unchanged
graph(x: f32[B, 8, 8]) {
  const g: f32[8, 1] = random(0, 0.4)
  n = layer_norm(x)
  s = elementwise_mul(n, g)
  y = elementwise_add(s, g)
  return y
}
