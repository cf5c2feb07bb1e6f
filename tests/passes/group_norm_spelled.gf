# A norm over groups of channels, between reshapes.
# passes: all
# target: graphfuse
# ops: group_norm=1
# target: portable
# ops: elementwise_add=1 elementwise_mul=1 layer_norm=1 reshape=2
graph(x: f32[B, 6, 3, 2]) {
  const g: f32[6, 1, 1] = random(0, 0.4)
  const b: f32[1, 6, 1, 1] = random(0, 0.4)
  r = reshape(x, [0, 2, -1])
  n = layer_norm(r) {begin_norm_axis: 2}
  back = reshape(n, [0, 6, 3, 2])
  s = elementwise_mul(back, g)
  y = elementwise_add(s, b)
  return y
}
