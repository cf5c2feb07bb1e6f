# The last row of an operand that may have just one.
# passes: all
# target: portable
# ops: elementwise_add=1 matmul=1 slice=2 squeeze=1 unsqueeze=2
graph(x: f32[B, S, 8], other: f32[B, S, 8]) {
  const w: f32[8, 8] = random(0, 0.4)
  h = matmul(x, w)
  sum = elementwise_add(h, other)
  y = slice(sum, [-1], [2147483647], [1]) {dropped: [1]}
  return y
}
