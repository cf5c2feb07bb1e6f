// Activations over a dense matrix [rows, columns], with the sums and products around them.
#pragma once

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

struct ActivationArgs {
  Element element = Element::kF32;
  int64_t rows = 0, columns = 0;  // Of y.
  const void* x = nullptr;
  const void* bias = nullptr;  // Constant, one for each column of x, or null.
  Activation activation = Activation::kNone;
  const void* skip = nullptr;  // [skip_rows, columns], or null. Row i reads row i % skip_rows.
  int64_t skip_rows = 0;       // 0 stands for `rows`.
  void* y = nullptr;
};

// y = activation(x + bias) + skip. y may be x itself.
absl::Status BiasActivation(const Device& device, const ActivationArgs& args, cudaStream_t stream);

// y = activation(a) * b + skip, where x + bias is [a | b] and so twice as wide as y.
absl::Status GatedActivation(const Device& device, const ActivationArgs& args, cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
