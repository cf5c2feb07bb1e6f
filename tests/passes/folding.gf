# Arithmetic on weights, and the static part of a shape.
# passes: constant_folding_pass dead_code_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: elementwise_mul=1 reshape=1
graph(x: f32[B, 4]) {
  const w: f32[4, 1] = random(0, 0.5)
  t = transpose(w)
  e = exp(t)
  p = elementwise_mul(x, e)
  s = shape_of(x)
  n = gather(s, 1)
  half = elementwise_div(n, 2)
  sizes = pack(-1, half)
  y = reshape(p, sizes)
  return y
}
