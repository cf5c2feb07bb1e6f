# gamma joins the reciprocal root before x does.
# passes: all
# target: portable graphfuse
# ops: layer_norm=1
graph(x: f32[B, S, 8]) {
  const g: f32[8] = random(0, 0.4)
  const b: f32[8] = random(0, 0.4)
  mean = reduce_mean(x, [-1]) {keep_dim: true}
  c = elementwise_sub(x, mean)
  sq = elementwise_mul(c, c)
  spread = reduce_mean(sq, [-1]) {keep_dim: true}
  v = elementwise_add(spread, 0.01)
  root = sqrt(v)
  r = reciprocal(root)
  f = elementwise_mul(r, g)
  s = elementwise_mul(x, f)
  m = elementwise_mul(mean, f)
  shift = elementwise_sub(b, m)
  y = elementwise_add(s, shift)
  return y
}
