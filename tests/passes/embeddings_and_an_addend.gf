# The last term is no lookup.
# passes: all
# target: graphfuse
# ops: fused_embedding_eltwise_layernorm=1
graph(ids: i64[B, S], types: i64[B, S], extra: f32[S, 8]) {
  const words: f32[200, 8] = random(0, 1)
  const kinds: f32[200, 8] = random(0, 1)
  const g: f32[8] = random(0, 0.4)
  const b: f32[8] = random(0, 0.4)
  w = gather(words, ids)
  k = gather(kinds, types)
  two = elementwise_add(w, k)
  sum = elementwise_add(two, extra)
  y = layer_norm(sum, g, b)
  return y
}
