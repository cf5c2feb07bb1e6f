# Only the guard on a cast integer provably does nothing.
# passes: neutral_op_removal_pass
# target: portable
# ops: cast=1 is_nan=1 where=1
graph(n: i64[4], x: f32[4]) {
  f = cast(n) {to: 'f32'}
  bad = is_nan(f)
  y = where(bad, 0.0, f)
  maybe = is_nan(x)
  z = where(maybe, 0.0, x)
  return y, z
}
