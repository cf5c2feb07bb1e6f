# A variable that is written is no constant, whatever it starts as.
# passes: constant_folding_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
graph(x: f32[B, 4]) {
  var count: f32[] = 1
  old = load(count)
  next = elementwise_add(old, 1.0)
  store(count, next)
  y = elementwise_mul(x, next)
  return y
}
