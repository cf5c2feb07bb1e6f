# A region may use an outer node, but not one of its sibling.
# passes: common_subexpression_pass
# target: portable
# ops: branch=1 exp=2 relu=1
graph(x: f32[4], flag: bool[]) {
  r = relu(x)
  y = branch(flag) do {
    a = relu(x)
    b = exp(a)
    return b
  } do {
    c = exp(r)
    return c
  }
  return y, r
}
