# The residual of a squeeze-and-excite block joins its gate.
# passes: all
# target: portable graphfuse
# ops: elementwise_mul=1 scale=1
graph(x: f32[B, 4, 6, 5], g: f32[B, 4, 1, 1]) {
  p = elementwise_mul(x, g)
  y = elementwise_add(x, p)
  return y
}
