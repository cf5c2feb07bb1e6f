// The constant operand of a matrix product.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

struct PairedSlab;

// Whether products may do fewer multiplications, which takes scratch. They skip features that are 0 in eight adjacent
// rows, and pair multiplications for the rows and columns where that keeps their accuracy.
enum class Shortcuts : uint8_t { kNone, kSkipZeros, kWhereFaster, kWherePossible };

// A copy of a float32 matrix [K, N] in the order in which products read it. Immutable, so any number of runs may share
// it, on any SIMD target.
class PackedWeights {
 public:
  // `matrix` is [depth, columns], or [columns, depth] if `transposed`. It needs no alignment and is not kept.
  PackedWeights(const void* matrix, int64_t depth, int64_t columns, bool transposed, ThreadPool& pool,
                Shortcuts shortcuts = Shortcuts::kNone);
  PackedWeights(PackedWeights&&) noexcept;
  PackedWeights& operator=(PackedWeights&&) noexcept;
  ~PackedWeights();

  int64_t depth() const { return depth_; }      // K
  int64_t columns() const { return columns_; }  // N
  // The number of floats of scratch that a product needs on a pool of `threads`. With Shortcuts::kNone it is 0.
  int64_t ScratchSize(int threads) const;

  // For the kernels: row `k` of the panel that starts at `column`, and the scaling of the slab that starts at `k`.
  const float* Panel(int64_t k, int64_t column) const;
  const PairedSlab* ScaledSlab(int64_t k) const;  // Null if it is not scaled.
  bool skips_zeros() const { return skips_zeros_; }

 private:
  int64_t depth_;
  int64_t columns_;
  std::shared_ptr<float> panels_;
  bool skips_zeros_ = false;
  std::vector<PairedSlab> slabs_;  // Empty if none is scaled.
};

}  // namespace graphfuse::kernels
