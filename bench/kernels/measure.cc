#include "measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <vector>

#include "fma_peak.h"

namespace graphfuse::kernels {
namespace {

double Seconds(absl::FunctionRef<void()> run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double PeakFlops() {
  constexpr int kTries = 20;
  double best = 0;
  for (int i = 0; i < kTries; ++i) {
    double flops = 0;
    const double seconds = Seconds([&] { flops = SaturateFma(Pool()); });
    best = std::max(best, flops / seconds);
  }
  return best;
}

}  // namespace

ThreadPool& Pool() {
  static const std::unique_ptr<ThreadPool> pool = MakeThreadPool();
  return *pool;
}

Floats RandomFloats(int64_t size, float spread) {
  static std::minstd_rand bits;
  std::normal_distribution<float> normal(0, spread);
  Floats floats = hwy::AllocateAligned<float>(size);
  std::generate_n(floats.get(), size, [&] { return normal(bits); });
  return floats;
}

PackedWeights RandomWeights(int64_t depth, int64_t columns) {
  const Floats matrix = RandomFloats(depth * columns, 1 / std::sqrt(static_cast<float>(depth)));
  return {matrix.get(), depth, columns, /*transposed=*/false, Pool(), Shortcuts::kWhereFaster};
}

void MeasureAgainstPeak(benchmark::State& state, int64_t flops, absl::FunctionRef<void()> run) {
  const double peak_before = PeakFlops();
  std::vector<double> seconds;
  seconds.reserve(state.max_iterations);
  while (state.KeepRunning()) seconds.push_back(Seconds(run));
  const double peak = std::max(peak_before, PeakFlops());
  std::sort(seconds.begin(), seconds.end());
  const double rate = static_cast<double>(flops) / seconds[seconds.size() / 2];
  state.counters = {
      {"GFLOP/s", rate / 1e9}, {"peak", peak / 1e9}, {"%peak", 100 * rate / peak}, {"threads", Pool().threads()}};
}

}  // namespace graphfuse::kernels
