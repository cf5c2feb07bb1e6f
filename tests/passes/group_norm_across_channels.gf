# Groups that cut a channel in two are no group norm.
# passes: all
# target: graphfuse
# ops: unchanged
graph(x: f32[B, 3, 4]) {
  r = reshape(x, [0, 2, -1])
  n = layer_norm(r)
  y = reshape(n, [0, 3, 4])
  return y
}
