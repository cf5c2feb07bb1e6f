// The constant operand of a matrix product.
#pragma once

#include <cstdint>
#include <memory>
#include <new>

#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// A copy of a float32 matrix [K, N] in the order in which products read it. Immutable, so any number of runs may share
// it, and the same for every SIMD target.
class PackedWeights {
 public:
  // `matrix` is [depth, columns], or [columns, depth] if `transposed`. It needs no alignment and is not kept.
  PackedWeights(const void* matrix, int64_t depth, int64_t columns, bool transposed, ThreadPool& pool);

  int64_t depth() const { return depth_; }      // K
  int64_t columns() const { return columns_; }  // N
  // For the kernels: row `k` of the panel that starts at `column`.
  const float* Panel(int64_t k, int64_t column) const;

 private:
  struct Free {
    std::align_val_t alignment;
    void operator()(float* panels) const { ::operator delete(panels, alignment); }
  };
  using Buffer = std::unique_ptr<float, Free>;

  static Buffer Allocate(int64_t floats);

  int64_t depth_;
  int64_t columns_;
  Buffer panels_;
};

}  // namespace graphfuse::kernels
