# An output keeps its name when it comes to be an input.
# passes: identity_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: relu=1
graph(x: f32[B, 4]) {
  a = identity(x)
  b = scale(a) {bias_after_scale: false}
  c = cast(b) {to: 'f32'}
  y = relu(c)
  return y, c
}
