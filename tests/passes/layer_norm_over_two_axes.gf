# A layer norm in parts over the last two axes.
# passes: all
# target: portable graphfuse
# ops: layer_norm=1
graph(x: f32[B, 3, 8]) {
  mean = reduce_mean(x, [-2, -1]) {keep_dim: true}
  c = elementwise_sub(x, mean)
  sq = elementwise_pow(c, 2.0)
  spread = reduce_mean(sq, [-2, -1]) {keep_dim: true}
  v = elementwise_add(spread, 0.01)
  root = sqrt(v)
  y = elementwise_div(c, root)
  return y
}
