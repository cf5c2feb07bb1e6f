// Kernels over each row of a dense float32 matrix [rows, columns]. `y` is `x` itself or does not overlap it.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// y = exp(x - max(x)) / sum(exp(x - max(x))). So an element of -inf gives 0, a row that is all the least float is
// uniform, and a row that is all -inf, or holds +inf or NaN, is all NaN.
void Softmax(int64_t rows, int64_t columns, const float* x, float* y, ThreadPool& pool);

// The same over the middle axis of [outer, length, inner].
void Softmax(int64_t outer, int64_t length, int64_t inner, const float* x, float* y, ThreadPool& pool);

struct LayerNormParams {
  const float* gamma = nullptr;  // [columns], or null.
  const float* beta = nullptr;   // [columns], or null.
  float epsilon = 1e-5f;
  bool centres = true;  // If not, the mean counts as 0, which makes it an RMS norm.
};

// y = (x - mean(x)) / sqrt(variance(x) + epsilon) * gamma + beta.
void LayerNorm(const LayerNormParams& params, int64_t rows, int64_t columns, const float* x, float* y,
               ThreadPool& pool);

struct AddLayerNormArgs {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* x = nullptr;
  const float* skip = nullptr;  // [skip_rows, columns], or null. Row i of the sum reads row i % skip_rows.
  int64_t skip_rows = 0;
  float* y = nullptr;
  float* sum = nullptr;  // Null if only y is wanted. It may be x too.
};

// sum = x + skip; y = layer_norm(sum).
void AddLayerNorm(const LayerNormParams& params, const AddLayerNormArgs& args, ThreadPool& pool);

}  // namespace graphfuse::kernels
