# Across elementwise ops, whose constant is transposed too.
# passes: transpose_pass
# target: portable
# ops: elementwise_add=1 elementwise_mul=1 relu=1
graph(x: f32[B, 3, 5], z: f32[B, 3, 5]) {
  const c: f32[3] = random()
  a = transpose(x) {perm: [0, 2, 1]}
  b = transpose(z) {perm: [0, 2, 1]}
  s = elementwise_add(a, b)
  m = elementwise_mul(s, c)
  r = relu(m)
  y = transpose(r) {perm: [0, 2, 1]}
  return y
}
