# A dead chain goes, and so does a dead branch; a write stays.
# passes: dead_code_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: abs=1 relu=1
graph(x: f32[B, 4], go: bool[]) {
  var kept: f32[B, 4]
  a = exp(x)
  b = tanh(a)
  c = branch(go) do {
    return a
  } do {
    return b
  }
  d = abs(x)
  store(kept, d)
  e = load(kept)
  y = relu(e)
  return y
}
