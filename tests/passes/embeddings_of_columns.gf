# A gather of columns is no lookup.
# passes: all
# target: graphfuse
# ops: gather=1 skip_layer_norm=1
graph(x: f32[4, 3], ids: i64[3]) {
  const table: f32[4, 200] = random(0, 0.4)
  g = gather(table, ids) {axis: 1}
  sum = elementwise_add(g, x)
  y = layer_norm(sum)
  return y
}
