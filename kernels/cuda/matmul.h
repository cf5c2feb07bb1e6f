// Matrix products on cuBLASLt. Matrices are dense and stored by rows.
#pragma once

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

struct BatchMatMulParams {
  Element element = Element::kF32;
  bool tf32 = false;         // Lets float32 operands be rounded to 11 bits.
  int64_t rows = 0;          // M
  int64_t depth = 0;         // K
  int64_t columns = 0;       // N
  bool transpose_a = false;  // Each matrix of a is stored as [K, M] instead of [M, K].
  bool transpose_b = false;  // Each matrix of b is stored as [N, K] instead of [K, N].
  float alpha = 1;
  const void* bias = nullptr;  // Constant, [N], or null.
  int64_t batches = 1;
  int64_t a_stride = 0, b_stride = 0;  // From batch to batch, in elements. 0 repeats a matrix.
};

// y[i] = alpha * a[i] * b[i] + bias, where y is [batches, M, N].
class BatchMatMul {
 public:
  static absl::StatusOr<BatchMatMul> Prepare(const Device& device, const BatchMatMulParams& params);

  size_t workspace_bytes() const;
  // The workspace is aligned to 256 bytes.
  absl::Status Run(const void* a, const void* b, void* y, void* workspace, cudaStream_t stream) const;

 private:
  struct Prepared;
  std::shared_ptr<Prepared> prepared_;
};

}  // namespace graphfuse::kernels::cuda
