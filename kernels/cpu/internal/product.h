// How a matrix product is shared among threads and cut to fit the cache.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/packed_weights.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// [rows, depth] times [depth, columns].
struct ProductShape {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// A part of one product's output that one thread computes at a stretch. Never empty; starts at a panel's first column.
struct ProductBlock {
  int64_t task;  // Below the pool's thread count. Blocks of one task never run at the same time.
  int64_t batch;
  Range rows;
  Range columns;
};

// The blocks of a batch of products.
class ProductSplit {
 public:
  ProductSplit(int64_t batches, const ProductShape& shape, ThreadPool& pool);

  // Whether each block has all the columns.
  bool has_whole_rows() const { return column_parts_ == 1; }
  void ForEachBlock(absl::FunctionRef<void(const ProductBlock&)> visit) const;

 private:
  int64_t batches_;
  ProductShape shape_;
  ThreadPool& pool_;
  int64_t tasks_;
  int64_t row_parts_;
  int64_t column_parts_;
};

// c = alpha * a * b + bias, for a b that is given apart.
struct Product {
  ProductShape shape;
  const float* a;
  bool transpose_a = false;
  float alpha = 1;
  const float* bias = nullptr;  // [columns], or null.
  float* c;
};

// Computes one block with a packed b.
void MultiplyBlock(const Product& product, const ProductBlock& block, const PackedWeights& b);
// Computes one block with a b that it packs as it goes, into ScratchPanelSize floats.
void MultiplyBlock(const Product& product, const ProductBlock& block, const float* b, bool transpose_b, float* scratch);
int64_t ScratchPanelSize(int64_t depth);

}  // namespace graphfuse::kernels
