# Each of these changes its operand a little.
# passes: identity_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
graph(x: f32[B, 4]) {
  a = scale(x) {bias: 1e-7}
  b = scale(x) {scale: 1.0000001}
  c = cast(x) {to: 'f64'}
  return a, b, c
}
