// General kernels along the middle axis of a dense tensor [outer, length, inner], of any element type.
#pragma once

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

// The first four give [outer, inner]. The mean and the softmax are for floats.
enum class AxisOp : uint8_t { kSum, kMean, kMax, kMin, kCumulativeSum, kSoftmax };

struct AxisArgs {
  AxisOp op = AxisOp::kSum;
  int64_t outer = 0, length = 0, inner = 0;
  Element x_element = Element::kF32, y_element = Element::kF32;
  const void* x = nullptr;
  void* y = nullptr;
};

absl::Status AlongAxis(const Device& device, const AxisArgs& args, cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
