// The products against the FMA peak. Only a product's own 2 M K N operations are counted, not its epilogue's.
#include <vector>

#include "graphfuse/kernels/cpu/gemm.h"
#include "measure.h"

namespace graphfuse::kernels {
namespace {

// Cold weights are copies used in turn, as a model's layers are: far more of them than a cache holds.
void FcAddLayerNormBench(benchmark::State& state) {
  constexpr int64_t kColdFloats = int64_t{64} << 20;
  const int64_t m = state.range(0), k = state.range(1), n = state.range(2);
  const int64_t copies = state.range(3) != 0 ? kColdFloats / (k * n) + 1 : 1;
  const Floats matrix = RandomFloats(k * n), x = RandomFloats(m * k), skip = RandomFloats(m * n);
  const Floats bias = RandomFloats(n), gamma = RandomFloats(n), beta = RandomFloats(n), y = RandomFloats(m * n);
  std::vector<PackedWeights> weights;
  weights.reserve(copies);
  for (int64_t i = 0; i < copies; ++i)
    weights.emplace_back(matrix.get(), k, n, /*transposed=*/false, Pool(),
                         state.range(4) != 0 ? Shortcuts::kWhereFaster : Shortcuts::kNone);
  const Floats scratch = RandomFloats(weights[0].ScratchSize(Pool().threads()) + 1);
  const FcAddLayerNormArgs args{.rows = m,
                                .x = x.get(),
                                .bias = bias.get(),
                                .skip = skip.get(),
                                .skip_rows = m,
                                .norm = {gamma.get(), beta.get()},
                                .y = y.get(),
                                .scratch = scratch.get()};
  int64_t turn = 0;
  MeasureAgainstPeak(state, 2 * m * k * n, [&] { FcAddLayerNorm(weights[turn++ % copies], args, Pool()); });
}
BENCHMARK(FcAddLayerNormBench)
    ->Name("FcAddLayerNorm")
    ->ArgNames({"M", "K", "N", "cold", "shortcuts"})
    ->ArgsProduct({{128}, {768, 3072}, {768}, {0, 1}, {0, 1}})
    ->ArgsProduct({{128}, {384, 1536}, {384}, {0, 1}, {0, 1}})
    ->ArgsProduct({{1, 16, 2048}, {768}, {768}, {0, 1}, {0, 1}})
    ->ArgsProduct({{77}, {500}, {300}, {0, 1}, {0, 1}})
    ->ArgsProduct({{512}, {4096}, {1024}, {0, 1}, {0, 1}})
    ->Unit(benchmark::kMicrosecond)
    ->UseRealTime();

void BatchMatMulBench(benchmark::State& state) {
  const int64_t batches = state.range(0), m = state.range(1), k = state.range(2), n = state.range(3);
  std::vector<int64_t> a_offsets(batches), b_offsets(batches);
  for (int64_t i = 0; i < batches; ++i) a_offsets[i] = i * m * k, b_offsets[i] = i * k * n;
  const BatchMatMulParams params{m, k, n, false, state.range(4) != 0, 1, a_offsets, b_offsets};
  const Floats a = RandomFloats(batches * m * k), b = RandomFloats(batches * k * n), y = RandomFloats(batches * m * n);
  const Floats scratch = RandomFloats(BatchMatMulScratchSize(params, Pool().threads()));
  MeasureAgainstPeak(state, 2 * batches * m * k * n,
                     [&] { BatchMatMul(params, a.get(), b.get(), y.get(), scratch.get(), Pool()); });
}
BENCHMARK(BatchMatMulBench)
    ->Name("BatchMatMul")
    ->ArgNames({"B", "M", "K", "N", "transpose_b"})
    ->Args({12, 128, 32, 128, 1})
    ->Args({12, 128, 128, 32, 0})
    ->Unit(benchmark::kMicrosecond)
    ->UseRealTime();

void PackWeightsBench(benchmark::State& state) {
  const int64_t k = state.range(0), n = state.range(1);
  const Floats matrix = RandomFloats(k * n);
  while (state.KeepRunning()) benchmark::DoNotOptimize(PackedWeights(matrix.get(), k, n, state.range(2) != 0, Pool()));
  state.SetBytesProcessed(state.iterations() * k * n * int64_t{sizeof(float)});
}
BENCHMARK(PackWeightsBench)
    ->Name("PackedWeights")
    ->ArgNames({"K", "N", "transposed"})
    ->ArgsProduct({{768}, {3072}, {0, 1}})
    ->Unit(benchmark::kMicrosecond)
    ->UseRealTime();

}  // namespace
}  // namespace graphfuse::kernels
