// A convolution in which each channel stands alone.
#pragma once

#include "graphfuse/kernels/cpu/conv.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

// Computes some pixels of the output on the calling thread. `epilogue` and `y` start at the first of them.
void DepthwisePixels(const ConvFilter& filter, const ConvGeometry& geometry, Rows x, Range pixels,
                     const Epilogue& epilogue, MutableRows y);

}  // namespace graphfuse::kernels
