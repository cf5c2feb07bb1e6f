// Kernels over each row of a dense float32 matrix [rows, columns]. `y` is `x` itself or does not overlap it.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// y = exp(x - max(x)) / sum(exp(x - max(x))). So an element of -inf gives 0, a row that is all the least float is
// uniform, and a row that is all -inf, or holds +inf or NaN, is all NaN.
void Softmax(int64_t rows, int64_t columns, const float* x, float* y, ThreadPool& pool);

struct LayerNormParams {
  const float* gamma = nullptr;  // [columns], or null.
  const float* beta = nullptr;   // [columns], or null.
  float epsilon = 1e-5f;
};

// y = (x - mean(x)) / sqrt(variance(x) + epsilon) * gamma + beta.
void LayerNorm(const LayerNormParams& params, int64_t rows, int64_t columns, const float* x, float* y,
               ThreadPool& pool);

}  // namespace graphfuse::kernels
