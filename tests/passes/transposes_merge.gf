# Two become one.
# passes: transpose_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: transpose=1
graph(x: f32[B, 6, 8]) {
  t = transpose(x) {perm: [1, 2, 0]}
  y = transpose(t) {perm: [1, 0, 2]}
  return y
}
