# Twice is the same as once.
# passes: neutral_op_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: abs=1 ceil=1 floor=1 relu=1
graph(x: f32[B, 4]) {
  abs1 = abs(x)
  abs2 = abs(abs1)
  ceil1 = ceil(x)
  ceil2 = ceil(ceil1)
  floor1 = floor(x)
  floor2 = floor(floor1)
  relu1 = relu(x)
  relu2 = relu(relu1)
  return abs2, ceil2, floor2, relu2
}
