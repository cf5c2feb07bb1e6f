# A convolution cannot take the matrix of the first side. The second branch has the same condition.
# passes: constant_branch_pass dead_code_pass
# target: portable
# ops: conv=1 neg=1 relu=1
graph(x: f32[B, 2, S]) {
  const w: f32[3, 2, 1] = random()
  length = shape_of(x) {start: 2}
  single = equal(length, 1)
  picked = branch(single) do {
    matrix = squeeze(x, [2])
    return matrix
  } do {
    return x
  }
  r = relu(picked)
  y = conv(r, w)
  z = branch(single) do {
    a = exp(x)
    return a
  } do {
    b = neg(x)
    return b
  }
  return y, z
}
