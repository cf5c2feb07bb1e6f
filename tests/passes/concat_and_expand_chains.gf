# Only concats along one axis merge.
# passes: chain_pass
# target: portable
# ops: concat=3 expand=1
graph(a: f32[2, 3], b: f32[2, 3], row: f32[1, 3]) {
  ab = concat(a, b) {axis: 1}
  aba = concat(ab, a) {axis: 1}
  y = concat(b, aba) {axis: 1}
  tall = concat(a, b)
  again = concat(tall, tall) {axis: 1}
  e = expand(row, [2, 3])
  f = expand(e, [4, 2, 3])
  return y, again, f
}
