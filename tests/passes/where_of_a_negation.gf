# The branches change places.
# passes: neutral_op_removal_pass
# target: portable
# ops: where=1
graph(c: bool[4], a: f32[4], b: f32[4]) {
  n = logical_not(c)
  y = where(n, a, b)
  return y
}
