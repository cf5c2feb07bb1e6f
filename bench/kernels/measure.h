// What the kernel benchmarks share.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/cpu/packed_weights.h"
#include "graphfuse/kernels/thread_pool.h"
#include "hwy/aligned_allocator.h"

namespace graphfuse::kernels {

// A thread for each CPU that the process may use, so `taskset` sets the count.
ThreadPool& Pool();

using Floats = hwy::AlignedFreeUniquePtr<float[]>;

// Normal values around 0.
Floats RandomFloats(int64_t size, float spread = 1);
// Scaled so that a product is about as large as its input.
PackedWeights RandomWeights(int64_t depth, int64_t columns);

// Times `run`, which does `flops` operations. Reports GFLOP/s of the median call, the best FMA rate of the same threads
// just before and after, and the first as a percentage of the second.
void MeasureAgainstPeak(benchmark::State& state, int64_t flops, absl::FunctionRef<void()> run);

}  // namespace graphfuse::kernels
