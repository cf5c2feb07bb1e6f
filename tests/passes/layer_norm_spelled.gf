# A layer norm in parts, with gamma and beta.
# passes: all
# target: portable graphfuse
# ops: layer_norm=1
graph(x: f32[B, S, 8]) {
  const g: f32[8] = random(0, 0.4)
  const b: f32[1, 1, 8] = random(0, 0.4)
  mean = reduce_mean(x, [-1]) {keep_dim: true}
  c = elementwise_sub(x, mean)
  sq = elementwise_pow(c, 2.0)
  spread = reduce_mean(sq, [-1]) {keep_dim: true}
  v = elementwise_add(spread, 0.01)
  root = sqrt(v)
  n = elementwise_div(c, root)
  s = elementwise_mul(g, n)
  y = elementwise_add(s, b)
  return y
}
