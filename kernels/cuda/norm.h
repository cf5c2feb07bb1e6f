// Norms over each row of a dense matrix [rows, columns], with the sums that come before them.
#pragma once

#include <span>

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

// (x - mean(x)) / sqrt(variance(x) + epsilon) * gamma + beta. With `rms` the mean is taken to be 0.
struct Norm {
  const void* gamma = nullptr;  // Constant, [columns], or null.
  const void* beta = nullptr;   // Constant, [columns], or null.
  float epsilon = 1e-5f;
  bool rms = false;
};

// sum = relu(x + bias) + skip, and y = norm(sum). The norm sees the sum before it is rounded.
struct NormArgs {
  Element element = Element::kF32;
  int64_t rows = 0, columns = 0;
  const void* bias = nullptr;  // Constant, [columns], or null.
  bool relu = false;
  const void* skip = nullptr;  // [skip_rows, columns], or null. Row i reads row i % skip_rows.
  int64_t skip_rows = 0;       // 0 stands for `rows`.
  Norm norm;
  void* y = nullptr;    // May be x itself.
  void* sum = nullptr;  // Null if only y is wanted.
};

absl::Status Normalize(const Device& device, const void* x, const NormArgs& args, cudaStream_t stream);

inline constexpr int kMaxParts = 8;
// x is the sum of `count` float32 matrices that lie one after another.
absl::Status NormalizeParts(const Device& device, const float* parts, int count, const NormArgs& args,
                            cudaStream_t stream);

// A negative id counts from the end of the table.
struct Lookup {
  const void* table = nullptr;  // [table_rows, columns]
  int64_t table_rows = 0;
  const void* ids = nullptr;  // [id_count]. Row i reads id i % id_count.
  int64_t id_count = 0;
  Element id_element = Element::kI64;
  int64_t padding = -1;  // If it is not -1, this id gives zeros, and negative ids are outside the table.
};

inline constexpr int kMaxLookups = 3;
// x is the sum of the lookups. An id outside its table gives zeros, and sets `*stray` to 1 unless that is null.
absl::Status NormalizeLookups(const Device& device, std::span<const Lookup> lookups, int* stray, const NormArgs& args,
                              cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
