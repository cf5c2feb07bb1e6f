# The second shape covers the first in one chain, and not in the other.
# passes: chain_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: expand=3
graph(x: f32[1, 1]) {
  p = expand(x, [1, 4])
  a = expand(p, [3, 4])
  q = expand(x, [1, 5])
  b = expand(q, [3, 1])
  return a, b
}
