# Each way to spell hard_sigmoid, and hard_swish from it only at the slope 1/6.
# passes: all
# target: graphfuse onnxruntime paddle-cpu paddle-gpu
# ops: elementwise_mul=1 hard_sigmoid=3 hard_swish=3
graph(x: f32[B, 8]) {
  s = elementwise_add(x, 3.0)
  c = clip(s, 0.0, 6.0)
  a = elementwise_div(c, 6.0)
  s2 = elementwise_add(a, 3.0)
  c2 = clip(s2, 0.0, 6.0)
  b = elementwise_mul(c2, 0.16666667)
  s3 = scale(b) {scale: 0.2, bias: 0.5}
  c3 = clip(s3, 0.0, 1.0)
  d = elementwise_mul(b, c3)
  h = hard_sigmoid(d) {slope: 0.16666667}
  e = elementwise_mul(h, d)
  s5 = elementwise_add(e, 3.0)
  c5 = clip(s5, 0.0, 6.0)
  p5 = elementwise_mul(e, c5)
  f = elementwise_mul(p5, 0.16666667)
  s6 = elementwise_add(f, 3.0)
  c6 = clip(s6, 0.0, 6.0)
  q6 = elementwise_div(f, 6.0)
  y = elementwise_mul(q6, c6)
  return y
}
