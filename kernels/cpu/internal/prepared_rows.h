// A block of the left operand over one slab, made ready for the two ways of doing fewer multiplications: pairing them,
// and skipping the features that are 0 in all the rows of a strip, as many are behind a relu.
#pragma once

#include "graphfuse/kernels/cpu/internal/pairing.h"

namespace graphfuse::kernels {

struct PreparedRows {
  // The rows of a strip fall into different sets of the cache.
  static constexpr int64_t kStride = kSlabDepth + kCacheLine;

  enum class Method : uint8_t { kPlain, kPaired, kSparse };
  struct Strip {
    Method method;
    int32_t live_count;
    int32_t live[kStride];  // The features that are not all 0.
  };

  LeftOperand Operand(int64_t depth) const { return {starts, 0, depth}; }

  // For a scaled slab, a * features = values * scales[i]. Otherwise only rows of several segments are copied here.
  float values[kBlockRows * kStride];
  float scales[kBlockRows + kCacheLine], terms[kBlockRows];  // The terms are the sums of a0 a1.
  const float* starts[kBlockRows + kStripRows];
  Strip strips[kBlockRows / kStripRows];
  int64_t skipped;  // Features, summed over the sparse strips.
};

// `slab` is null if the weights are not scaled. They must be finite, since 0 times infinity is not 0.
void PrepareRows(const LeftOperand& a, int64_t rows, Range depths, const PairedSlab* slab, PreparedRows& prepared);

}  // namespace graphfuse::kernels
