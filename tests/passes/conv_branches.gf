# A 3x3, a 1x1 and a batch norm of the input are one convolution.
# passes: all
# target: portable graphfuse
# ops: conv=1
graph(x: f32[B, 4, 6, 5]) {
  const w: f32[4, 2, 3, 3] = random(0, 0.4)
  const v: f32[4, 2, 1, 1] = random(0, 0.4)
  const b: f32[4] = random(0, 0.4)
  const gamma: f32[4] = random(1, 0.3)
  const beta: f32[4] = random(0, 0.5)
  const mean: f32[4] = random(0, 0.5)
  const variance: f32[4] = random(1, 0.1)
  wide = conv(x, w) {pads: [1, 1, 1, 1], groups: 2}
  narrow = conv(x, v, b) {groups: 2}
  same = batch_norm(x, gamma, beta, mean, variance)
  two = elementwise_add(narrow, wide)
  y = elementwise_add(two, same)
  return y
}
