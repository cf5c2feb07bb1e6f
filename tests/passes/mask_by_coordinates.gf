# The same through gather_nd.
# passes: all
# target: portable graphfuse
# ops: unsqueeze=1
graph(mask: bool[B, S]) {
  sizes = shape_of(mask)
  b = gather(sizes, 0)
  s = gather(sizes, 1)
  batch = range(0, b, 1)
  tokens = range(0, s, 1)
  rows = unsqueeze(batch, [1, 2, 3])
  columns = unsqueeze(tokens, [0, 1, 2])
  both = elementwise_max(rows, columns)
  shape = shape_of(both)
  i = expand(rows, shape)
  j = expand(columns, shape)
  i1 = unsqueeze(i, [-1])
  j1 = unsqueeze(j, [-1])
  index = concat(i1, j1) {axis: -1}
  y = gather_nd(mask, index)
  return y
}
