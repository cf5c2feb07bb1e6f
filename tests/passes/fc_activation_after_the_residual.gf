# The activation comes too late for the epilogue.
# passes: all
# target: graphfuse
# ops: fc=1 silu=1
graph(x: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.4)
  h = matmul(x, w)
  sum = elementwise_add(h, x)
  y = silu(sum)
  return y
}
