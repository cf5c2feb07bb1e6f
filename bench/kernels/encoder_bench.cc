// All the kernels together, as the layers of a BERT encoder with random weights. Only the products count as operations.

#include <cmath>
#include <vector>

#include "graphfuse/kernels/cpu/attention.h"
#include "graphfuse/kernels/cpu/gemm.h"
#include "measure.h"

namespace graphfuse::kernels {
namespace {

struct Layer {
  PackedWeights qkv, output, up, down;
};

void EncoderBench(benchmark::State& state) {
  const int64_t tokens = state.range(1), hidden = state.range(2), heads = state.range(3);
  const int64_t width = hidden / heads, inner = 4 * hidden, size = tokens * hidden;
  std::vector<Layer> layers;
  while (std::ssize(layers) < state.range(0)) {
    layers.push_back({RandomWeights(hidden, 3 * hidden), RandomWeights(hidden, hidden), RandomWeights(hidden, inner),
                      RandomWeights(inner, hidden)});
  }
  const HeadStrides packed{0, width, 3 * hidden};
  const AttentionParams attention{1,
                                  heads,
                                  1,
                                  tokens,
                                  tokens,
                                  width,
                                  width,
                                  packed,
                                  packed,
                                  packed,
                                  {0, width, hidden},
                                  1 / std::sqrt(static_cast<float>(width)),
                                  MaskKind::kFloat};

  ThreadPool& pool = Pool();
  const Floats input = RandomFloats(size), output = RandomFloats(size), qkv = RandomFloats(3 * size),
               mixed = RandomFloats(size);
  const Floats attended = RandomFloats(size), wide = RandomFloats(tokens * inner), bias = RandomFloats(inner, 0.1f);
  const Floats mask = RandomFloats(tokens), gamma = RandomFloats(hidden);
  const Floats room =
      RandomFloats(std::max(AttentionScratchSize(attention, pool.threads()), layers[0].up.ScratchSize(pool.threads())));
  const LayerNormParams norm{gamma.get(), bias.get()};

  const auto run_layer = [&, scratch = room.get()](const Layer& layer, const float* x, float* y) {
    Fc(layer.qkv, {.rows = tokens, .x = x, .bias = bias.get(), .y = qkv.get(), .scratch = scratch}, pool);
    Attention(attention, {qkv.get(), qkv.get() + hidden, qkv.get() + 2 * hidden, mask.get(), mixed.get(), scratch},
              pool);
    FcAddLayerNorm(layer.output,
                   {tokens, mixed.get(), bias.get(), {}, x, tokens, norm, attended.get(), nullptr, scratch}, pool);
    Fc(layer.up, {tokens, attended.get(), bias.get(), UnaryOp::kGelu, nullptr, wide.get(), scratch}, pool);
    FcAddLayerNorm(layer.down, {tokens, wide.get(), bias.get(), {}, attended.get(), tokens, norm, y, nullptr, scratch},
                   pool);
  };
  MeasureAgainstPeak(state, std::ssize(layers) * 2 * size * (4 * hidden + 2 * inner + 2 * tokens), [&] {
    for (size_t i = 0; i < layers.size(); ++i) run_layer(layers[i], i == 0 ? input.get() : output.get(), output.get());
  });
}
BENCHMARK(EncoderBench)
    ->Name("Encoder")
    ->ArgNames({"layers", "tokens", "hidden", "heads"})
    ->Args({6, 128, 384, 12})   // MiniLM
    ->Args({12, 128, 768, 12})  // BERT-base
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

}  // namespace
}  // namespace graphfuse::kernels
