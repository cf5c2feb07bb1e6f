// Reductions of float32 tensors, global pooling among them.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/rows.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// kMax and kMin give NaN if any element is NaN.
enum class ReduceOp : uint8_t { kSum, kMean, kMax, kMin };

// Over the middle axis of [outer, length, inner], which is positive.
struct ReduceParams {
  ReduceOp op;
  int64_t outer;
  int64_t length;
  int64_t inner;
};

// The number of floats of scratch that Reduce needs.
int64_t ReduceScratchSize(const ReduceParams& params);

// x has outer * length rows, and y has `outer`. y overlaps no other argument.
void Reduce(const ReduceParams& params, Rows x, MutableRows y, float* scratch, ThreadPool& pool);

}  // namespace graphfuse::kernels
