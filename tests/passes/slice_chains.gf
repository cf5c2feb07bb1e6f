# Of different axes, of one axis, and of one axis from its end, which stays.
# passes: chain_pass
# target: portable
# ops: slice=4
graph(x: f32[8, 9]) {
  rows = slice(x, [1], [7], [0], [2])
  a = slice(rows, [2], [-1], [-1])
  part = slice(x, [2], [6], [1])
  b = slice(part, [1], [100], [1])
  tail = slice(x, [-5], [100], [1])
  c = slice(tail, [1], [3], [-1])
  return a, b, c
}
