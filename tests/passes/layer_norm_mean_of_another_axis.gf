# The mean is over the tokens, so only the rest is a norm.
# passes: all
# target: graphfuse
# ops: elementwise_sub=1 reduce_mean=1 rms_norm=1
graph(x: f32[B, S, 8]) {
  mean = reduce_mean(x, [1]) {keep_dim: true}
  c = elementwise_sub(x, mean)
  sq = elementwise_pow(c, 2.0)
  spread = reduce_mean(sq, [-1]) {keep_dim: true}
  v = elementwise_add(spread, 0.01)
  root = sqrt(v)
  y = elementwise_div(c, root)
  return y
}
