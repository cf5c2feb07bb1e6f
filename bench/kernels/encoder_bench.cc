// All the kernels together, as the layers of a BERT encoder with random weights. Only the products count as operations.
#include <array>
#include <cmath>
#include <vector>

#include "graphfuse/kernels/cpu/copy.h"
#include "graphfuse/kernels/cpu/gemm.h"
#include "measure.h"

namespace graphfuse::kernels {
namespace {

struct Layer {
  std::array<PackedWeights, 3> qkv;
  PackedWeights output, up, down;
};

void EncoderBench(benchmark::State& state) {
  const int64_t tokens = state.range(1), hidden = state.range(2), heads = state.range(3);
  const int64_t width = hidden / heads, inner = 4 * hidden, size = tokens * hidden;
  std::vector<Layer> layers;
  const auto square = [&] { return RandomWeights(hidden, hidden); };
  while (std::ssize(layers) < state.range(0)) {
    layers.push_back(
        {{square(), square(), square()}, square(), RandomWeights(hidden, inner), RandomWeights(inner, hidden)});
  }
  std::vector<int64_t> head_offsets(heads), score_offsets(heads);
  for (int64_t i = 0; i < heads; ++i) head_offsets[i] = i * tokens * width, score_offsets[i] = i * tokens * tokens;

  const float scale = 1 / std::sqrt(static_cast<float>(width));
  const BatchMatMulParams score{tokens, width, tokens, false, true, scale, head_offsets, head_offsets};
  const BatchMatMulParams mix{tokens, tokens, width, false, false, 1, score_offsets, head_offsets};
  using Dims = std::array<int64_t, 3>;
  const StridedCopy split(Dims{heads, tokens, width}, Dims{width, hidden, 1}, sizeof(float));
  const StridedCopy merge(Dims{tokens, heads, width}, Dims{width, tokens * width, 1}, sizeof(float));
  const Binary add_mask(BinaryOp::kAdd, Dims{heads, tokens, tokens}, Dims{tokens * tokens, tokens, 1}, Dims{0, 0, 1});

  ThreadPool& pool = Pool();
  const std::array qkv{RandomFloats(size), RandomFloats(size), RandomFloats(size)};
  const Floats input = RandomFloats(size), output = RandomFloats(size), flat = RandomFloats(size);
  const Floats attended = RandomFloats(size), wide = RandomFloats(tokens * inner), bias = RandomFloats(inner, 0.1f);
  const Floats scores = RandomFloats(heads * tokens * tokens), mask = RandomFloats(tokens);
  const Floats gamma = RandomFloats(hidden);
  const Floats scratch = RandomFloats(
      std::max(BatchMatMulScratchSize(score, pool.threads()), BatchMatMulScratchSize(mix, pool.threads())));
  const LayerNormParams norm{gamma.get(), bias.get()};

  const auto run_layer = [&](const Layer& layer, const float* x, float* y) {
    for (size_t i = 0; i < qkv.size(); ++i) {
      Fc(layer.qkv[i], {.rows = tokens, .x = x, .bias = bias.get(), .y = flat.get()}, pool);
      split.Run(flat.get(), qkv[i].get(), pool);
    }
    BatchMatMul(score, qkv[0].get(), qkv[1].get(), scores.get(), scratch.get(), pool);
    add_mask.Run(scores.get(), mask.get(), scores.get(), pool);
    Softmax(heads * tokens, tokens, scores.get(), scores.get(), pool);
    BatchMatMul(mix, scores.get(), qkv[2].get(), qkv[0].get(), scratch.get(), pool);
    merge.Run(qkv[0].get(), flat.get(), pool);
    FcAddLayerNorm(layer.output, {tokens, flat.get(), bias.get(), {}, x, tokens, norm, attended.get()}, pool);
    Fc(layer.up, {tokens, attended.get(), bias.get(), UnaryOp::kGelu, nullptr, wide.get()}, pool);
    FcAddLayerNorm(layer.down, {tokens, wide.get(), bias.get(), {}, attended.get(), tokens, norm, y}, pool);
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
