# One kind does nothing, and the other scales.
# passes: dropout_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: scale=1
graph(x: f32[B, 4]) {
  a = dropout(x)
  y = dropout(a) {kept: 0.75}
  return y
}
