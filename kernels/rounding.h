// Sizes in whole units, for the CPU's kernels and CUDA's.
#pragma once

#include <cstdint>

namespace graphfuse::kernels {

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t unit) { return CeilDiv(a, unit) * unit; }

}  // namespace graphfuse::kernels
