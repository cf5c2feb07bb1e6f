# No constant shape says this, and a -1 would fail on an empty batch.
# passes: reshape_pass
# target: portable
# ops: unchanged
graph(x: f32[B, S, 8]) {
  rows = reshape(x, [-1, 8])
  r = relu(rows)
  s = shape_of(x)
  y = reshape(r, s)
  return y
}
