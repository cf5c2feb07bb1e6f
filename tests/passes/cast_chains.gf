# A widening cast can go, and one that truncates cannot.
# passes: chain_pass
# target: portable
# ops: cast=3
graph(n: i32[6], x: f32[6]) {
  wide = cast(n) {to: 'i64'}
  a = cast(wide) {to: 'f32'}
  whole = cast(x) {to: 'i32'}
  b = cast(whole) {to: 'f32'}
  double = cast(x) {to: 'f64'}
  c = cast(double) {to: 'f32'}
  return a, b, c
}
