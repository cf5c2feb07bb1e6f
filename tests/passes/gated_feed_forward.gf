# The gate and the values come from one fc, and the residual joins the norm.
# passes: all
# target: graphfuse
# ops: fc=2 gated_activation=1 skip_rms_norm=1
graph(x: f32[B, S, 8]) {
  const wg: f32[8, 6] = random(0, 0.4)
  const wu: f32[8, 6] = random(0, 0.4)
  const wd: f32[6, 8] = random(0, 0.4)
  const g: f32[8] = random(0, 0.4)
  up = matmul(x, wu)
  gate = matmul(x, wg)
  a = silu(gate)
  h = elementwise_mul(up, a)
  down = matmul(h, wd)
  sum = elementwise_add(x, down)
  y = rms_norm(sum, g)
  return y, sum
}
