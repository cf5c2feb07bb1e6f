# rsqrt as exporters spell it.
# passes: reciprocal_fuse_pass
# target: portable
# ops: elementwise_div=1 exp=1 sqrt=1
graph(x: f32[B, 4], v: f32[B, 1]) {
  e = exp(v)
  root = sqrt(e)
  r = reciprocal(root)
  y = elementwise_mul(r, x)
  return y
}
