# Axis -1 is axis 2; a negative bound or a step does not add up.
# passes: chain_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: unchanged
graph(x: f32[B, 6, 8]) {
  p = slice(x, [1], [7], [2])
  a = slice(p, [-3], [-1], [-1])
  q = slice(x, [1], [7], [2], [2])
  b = slice(q, [1], [3], [2])
  return a, b
}
