# The reshapes go if the second restores the rows, and stay if it does not.
# passes: fc_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: fc=2 reshape=2
graph(x: f32[2, 3, 4]) {
  const w: f32[4, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  r = reshape(x, [6, 4])
  h = fc(r, w, b)
  y = reshape(h, [2, 3, 6])
  s = reshape(x, [6, 4])
  g = fc(s, w, b)
  z = reshape(g, [3, 2, 6])
  return y, z
}
