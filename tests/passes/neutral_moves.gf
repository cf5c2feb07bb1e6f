# Each of these leaves the tensor as it is.
# passes: neutral_op_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: exp=1
graph(x: f32[B, 4]) {
  a = expand(x, [1, 4])
  b = tile(a, [1, 1])
  c = concat(b) {axis: 1}
  d = split(c) {axis: 1}
  e = pad(d, [0, 0, 0, 0]) {mode: 'reflect'}
  s = slice(e, [0], [100], [1])
  y = exp(s)
  return y
}
