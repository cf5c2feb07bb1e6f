#pragma once

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

struct RotaryArgs {
  Element element = Element::kF32;
  // x and y are dense, [batches, outer, inner, size]: heads and then tokens, or tokens and then heads.
  int64_t batches = 0, outer = 0, inner = 0;
  int64_t size = 0;  // Even.
  const void* x = nullptr;
  // Rows of `size`. The strides count rows; 0 repeats a row.
  const void *cos = nullptr, *sin = nullptr;
  int64_t batch_stride = 0, outer_stride = 0, inner_stride = 0;
  bool interleaved = false;
  void* y = nullptr;  // May be x itself.
};

// y = x * cos + turned * sin, where turned is [-b, a] for a row's halves [a, b], or if `interleaved`, for each pair of
// neighbours [a, b].
absl::Status RotaryEmbedding(const Device& device, const RotaryArgs& args, cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
