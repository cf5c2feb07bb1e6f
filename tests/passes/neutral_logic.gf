# Only the last choice is left, with its operands swapped.
# passes: neutral_op_removal_pass
# target: portable paddle-cpu paddle-gpu graphfuse
# ops: where=1
graph(x: f32[B, 4], z: f32[B, 4], c: bool[B, 4]) {
  const yes: bool[] = 1
  const no: bool[] = 0
  a = logical_and(c, yes)
  b = logical_or(a, no)
  n = logical_not(b)
  m = logical_not(n)
  k = logical_not(m)
  first = where(yes, x, z)
  second = where(no, x, z)
  y = where(k, first, second)
  return y
}
