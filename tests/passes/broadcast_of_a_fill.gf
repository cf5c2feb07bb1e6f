# A filled tensor is one number to an op that broadcasts.
# passes: all
# target: portable graphfuse
# ops: elementwise_max=1 elementwise_min=1
graph(x: f32[B, 4]) {
  sizes = shape_of(x)
  low = full(sizes, [-0.5])
  high = full_like(x) {value: 0.5}
  a = elementwise_max(x, low)
  y = elementwise_min(a, high)
  return y
}
