# A 0 copies a dim of the first result. A reshape there and back goes. Axes of 1 need no sizes.
# passes: reshape_pass
# target: portable
# ops: reshape=1 unsqueeze=1
graph(x: f32[2, 3, 4], mask: f32[B, S]) {
  r = reshape(x, [4, 3, 2])
  a = reshape(r, [0, 6, -1])
  flat = flatten(x)
  b = reshape(flat, [2, 3, 4])
  u = unsqueeze(mask, [1])
  c = unsqueeze(u, [2])
  return a, b, c
}
