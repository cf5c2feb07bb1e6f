# A mask that is gathered in order, and widened by a comparison that always holds.
# passes: all
# target: portable graphfuse
# ops: elementwise_add=1 unsqueeze=1 where=1
graph(x: f32[B, 2, S, S], mask: bool[B, S]) {
  sizes = shape_of(mask)
  b = gather(sizes, 0)
  s = gather(sizes, 1)
  batch = range(0, b, 1)
  tokens = range(0, s, 1)
  rows = unsqueeze(batch, [1, 2, 3])
  columns = unsqueeze(tokens, [0, 1, 2])
  flat = reshape(mask, [-1])
  starts = elementwise_mul(rows, s)
  index = elementwise_add(starts, columns)
  keep = gather(flat, index)
  queries = unsqueeze(tokens, [0, 1, 3])
  always = greater_equal(queries, 0)
  wide = logical_and(always, keep)
  bias = where(wide, 0.0, -9.0)
  y = elementwise_add(x, bias)
  return y
}
