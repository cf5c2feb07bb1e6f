# The product is read twice, and a factor runs along the width.
# passes: all
# target: graphfuse
# ops: conv=1 elementwise_mul=1 fused_conv=1 relu=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 4, 1, 1] = random(0, 0.4)
  const v: f32[5, 4, 1, 1] = random(0, 0.4)
  const g: f32[5] = random(0, 0.4)
  h = conv(x, w)
  a = relu(h)
  h2 = conv(a, v)
  a2 = sigmoid(h2)
  y = elementwise_mul(a2, g)
  return y, h
}
