// Kernels as they run on one thread, for a product's epilogue. Each is defined beside its threaded form.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/elementwise.h"
#include "graphfuse/kernels/cpu/rowwise.h"

namespace graphfuse::kernels {

// y = op(x).
void UnaryRow(UnaryOp op, int64_t size, const float* x, float* y);
// y += x.
void AddRow(int64_t size, const float* x, float* y);
// y = layer_norm(x).
void LayerNormRow(const LayerNormParams& params, int64_t size, const float* x, float* y);

}  // namespace graphfuse::kernels
