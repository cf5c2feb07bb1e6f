# Another order, a part, and coordinates that count from the end.
# passes: all
# target: portable graphfuse
# ops: unchanged
graph(x: f32[3, 2]) {
  const turned: i64[3] = [2, 1, 0]
  const pairs: i64[6, 2] = [0, 0, 1, -1, 1, 0, 1, 1, 2, 0, 2, 1]
  a = gather(x, turned)
  b = gather(x, [0, 1])
  c = gather_nd(x, pairs)
  return a, b, c
}
