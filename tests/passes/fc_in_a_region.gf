# Passes run inside regions.
# passes: fc_fuse_pass
# target: paddle-cpu paddle-gpu graphfuse
# ops: fc=1 loop=1
graph(x: f32[B, 6]) {
  const w: f32[6, 6] = random(0, 0.5)
  const b: f32[6] = random(0, 0.5)
  y = loop(3, none, x) do (turn: i64[], going: bool[], state: f32[B, 6]) {
    h = matmul(state, w)
    s = elementwise_add(h, b)
    return going, s
  }
  return y
}
