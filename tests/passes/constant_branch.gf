# The condition follows from a static dim.
# passes: constant_branch_pass dead_code_pass
# target: portable
# ops: exp=1
graph(x: f32[B, 4]) {
  s = shape_of(x) {start: 1}
  wide = greater_than(s, 3)
  y = branch(wide) do {
    a = exp(x)
    return a
  } do {
    b = neg(x)
    return b
  }
  return y
}
