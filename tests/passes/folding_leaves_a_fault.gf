# A division by zero in a branch that never runs is no error.
# passes: constant_folding_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
graph(x: i64[1]) {
  const no: bool[] = 0
  y = branch(no) do {
    q = elementwise_div([1], 0)
    return q
  } do {
    return x
  }
  return y
}
