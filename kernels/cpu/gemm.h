// Matrix products in float32. Matrices are stored by rows. An output overlaps no other argument. Scratch is fastest on
// a 64-byte boundary, and with packed weights takes PackedWeights::ScratchSize floats.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "graphfuse/kernels/cpu/epilogue.h"
#include "graphfuse/kernels/cpu/packed_weights.h"
#include "graphfuse/kernels/cpu/rowwise.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// y = epilogue(x * weights).
void Gemm(const PackedWeights& weights, int64_t rows, Rows x, const Epilogue& epilogue, MutableRows y, float* scratch,
          ThreadPool& pool);

struct FcArgs {
  int64_t rows = 0;                   // M
  const float* x = nullptr;           // [M, K]
  const float* bias = nullptr;        // [N], or null.
  std::optional<UnaryOp> activation;  // Applied before the residual is added.
  const float* residual = nullptr;    // [M, N], or null.
  float* y = nullptr;                 // [M, N]
  float* scratch = nullptr;
};

// y = activation(x * weights + bias) + residual.
void Fc(const PackedWeights& weights, const FcArgs& args, ThreadPool& pool);

struct FcAddLayerNormArgs {
  int64_t rows = 0;                   // M
  const float* x = nullptr;           // [M, K]
  const float* bias = nullptr;        // [N], or null.
  std::optional<UnaryOp> activation;  // Applied before the skip is added.
  const float* skip = nullptr;        // [skip_rows, N]. Row i of the sum reads row i % skip_rows.
  int64_t skip_rows = 0;              // Positive, unless M is 0.
  LayerNormParams norm;               // Over N.
  float* y = nullptr;                 // [M, N]
  float* sum = nullptr;               // [M, N], or null if only y is wanted.
  float* scratch = nullptr;
};

// sum = activation(x * weights + bias) + skip; y = layer_norm(sum).
void FcAddLayerNorm(const PackedWeights& weights, const FcAddLayerNormArgs& args, ThreadPool& pool);

struct BatchMatMulParams {
  int64_t rows = 0;          // M
  int64_t depth = 0;         // K
  int64_t columns = 0;       // N
  bool transpose_a = false;  // Each matrix of a is stored as [K, M] instead of [M, K].
  bool transpose_b = false;  // Each matrix of b is stored as [N, K] instead of [K, N].
  float alpha = 1;
  // Where each batch's matrix starts in its operand, in elements. Both have one entry a batch; repeats broadcast.
  std::span<const int64_t> a_offsets;
  std::span<const int64_t> b_offsets;
};

// The number of floats of scratch that BatchMatMul needs on a pool of `threads`.
int64_t BatchMatMulScratchSize(const BatchMatMulParams& params, int threads);

// y[i] = alpha * a[i] * b[i], where y is [batches, M, N].
void BatchMatMul(const BatchMatMulParams& params, const float* a, const float* b, float* y, float* scratch,
                 ThreadPool& pool);

}  // namespace graphfuse::kernels
