// A kernel with all that is known ahead of a run bound to it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graphfuse/ir/dtype.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse {

// Where a call's tensors are during one run. Null for an absent operand, and for an optional result that is not needed.
struct KernelArgs {
  template <typename T = float>
  const T* in(size_t i) const {
    return i < inputs.size() ? reinterpret_cast<const T*>(inputs[i]) : nullptr;
  }
  float* out(size_t i = 0) const { return reinterpret_cast<float*>(outputs[i]); }

  std::span<std::byte* const> inputs, outputs;
  float* scratch;
  kernels::ThreadPool& pool;
};

struct Kernel {
  std::function<absl::Status(const KernelArgs&)> run;
  int64_t scratch_floats = 0;
  // How it stores each result. Empty if as their types say.
  std::vector<DType> stored;
};

}  // namespace graphfuse
