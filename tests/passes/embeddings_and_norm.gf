# Three lookups, one with a padding id. A size is read from a lookup, and the sum is read again.
# passes: all
# target: graphfuse
# ops: fused_embedding_eltwise_layernorm=1 gather=1 range=1 shape_of=1
graph(ids: i64[B, S], types: i64[B, S]) {
  const words: f32[200, 8] = random(0, 1)
  const places: f32[200, 8] = random(0, 1)
  const kinds: f32[200, 8] = random(0, 1)
  const g: f32[8] = random(0, 0.4)
  const b: f32[8] = random(0, 0.4)
  w = embedding(words, ids) {padding: 1}
  sizes = shape_of(w)
  s = gather(sizes, 1)
  positions = range(0, s, 1)
  p = gather(places, positions)
  k = gather(kinds, types)
  two = elementwise_add(w, p)
  sum = elementwise_add(k, two)
  y = layer_norm(sum, g, b)
  return y, sum
}
