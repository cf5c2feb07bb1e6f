#pragma once

#include "graphfuse/runtime/kernel_choice.h"

namespace graphfuse {

// A float32 convolution in any number of dims, as a product of the filter with the image's unfolded windows.
// Nothing if the channels come last.
std::optional<Kernel> ConvKernel(const OpCall& call, const Ints& result_shape, int threads);

}  // namespace graphfuse
