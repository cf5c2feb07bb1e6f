// The convolution for what the channels-last kernels do not take: a filter that is no constant, or has three dims or
// more.
#pragma once

#include "graphfuse/ops/op_call.h"
#include "graphfuse/runtime/kernel.h"

namespace graphfuse {

// For a `conv` whose tensors are f32, dense, channels-first and not empty.
Kernel UnfoldedConvKernel(const OpCall& call, const Ints& result_shape, int threads);

}  // namespace graphfuse
