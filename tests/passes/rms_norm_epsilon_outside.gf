# An epsilon that is added to the root is another function.
# passes: all
# target: graphfuse
# ops: elementwise_div=1 elementwise_mul=1 reduce_mean=1 scale=1 sqrt=1
graph(x: f32[B, S, 8]) {
  p = elementwise_mul(x, x)
  m = reduce_mean(p, [-1]) {keep_dim: true}
  root = sqrt(m)
  v = elementwise_add(root, 0.1)
  y = elementwise_div(x, v)
  return y
}
