#include "fma_peak.h"

#include <benchmark/benchmark.h>

#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fma_peak.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

double FmaChains() {
  // Enough chains to hide the latency of every pipe, and no more than there are registers.
  constexpr int kChains = HWY_TARGET == HWY_AVX2 ? 12 : 24, kSteps = 400'000;
  float seed = 0.5f;
  benchmark::DoNotOptimize(seed);
  const Vector factor = Splat(seed);
  Vector chains[kChains];
  GF_UNROLL for (int i = 0; i < kChains; ++i) chains[i] = Splat(seed + static_cast<float>(i));
  for (int step = 0; step < kSteps; ++step) {
    GF_UNROLL for (Vector& chain : chains) chain = hn::MulAdd(chain, factor, factor);
  }
  Vector total = Splat(0);
  GF_UNROLL for (const Vector& chain : chains) total = total + chain;
  benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(Tag(), total)));
  return 2.0 * kLanes * kChains * kSteps;
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(FmaChains);

double SaturateFma(ThreadPool& pool) {
  double flops = 0;
  pool.ParallelFor(pool.threads(), [&](int64_t task) {
    const double share = HWY_DYNAMIC_DISPATCH(FmaChains)();
    if (task == 0) flops = share * pool.threads();
  });
  return flops;
}

}  // namespace graphfuse::kernels
#endif
