// Kernels as they run on one thread, for a product's epilogue. Each is defined beside its threaded form.
#pragma once

#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/rowwise.h"

namespace graphfuse::kernels {

void AddLayerNormRows(const LayerNormParams& params, const AddLayerNormArgs& args, Range rows);

}  // namespace graphfuse::kernels
