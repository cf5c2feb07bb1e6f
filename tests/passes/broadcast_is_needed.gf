# Nothing else gives the result its shape, and the comparison is false at 0.
# passes: all
# target: portable graphfuse
# ops: unchanged
graph(x: f32[1, 4], y: f32[B, 4]) {
  sizes = shape_of(y)
  wide = expand(x, sizes)
  a = elementwise_add(wide, x)
  n = gather(sizes, 0)
  rows = range(0, n, 1)
  column = unsqueeze(rows, [1])
  later = greater_than(column, 0)
  b = where(later, y, x)
  return a, b
}
