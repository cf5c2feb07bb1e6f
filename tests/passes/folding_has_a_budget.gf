# A large result is cheaper to compute than to store.
# passes: constant_folding_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
graph(x: f32[B, 4]) {
  big = full([5000, 1, 4], 2.0)
  y = elementwise_mul(x, big)
  return y
}
