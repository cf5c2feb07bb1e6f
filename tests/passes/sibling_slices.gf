# Halves become a split. Slices that leave a gap stay.
# passes: sibling_slice_pass
# target: portable
# ops: slice=2 split=1
graph(x: f32[B, 8], z: f32[B, 8]) {
  high = slice(x, [3], [9223372036854775807], [-1])
  low = slice(x, [0], [3], [1])
  first = slice(z, [0], [3], [1])
  last = slice(z, [4], [8], [1])
  return low, high, first, last
}
