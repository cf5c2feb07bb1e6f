// How a matrix product is shared among threads and cut to fit the cache.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/cpu/internal/panel.h"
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
  bool is_first;  // Of its task's part of the product.
  bool is_last;
};

struct RowLimits {
  int64_t per_block = kBlockRows;
  // Threads that split the rows keep them in their own caches from layer to layer, but each reads all the weights. That
  // pays from about so many rows a thread.
  int64_t per_thread = 48;
};

// Small weights cost little to read, so threads split even a few rows.
RowLimits LimitsFor(const PackedWeights& weights);

// The blocks of a batch of products.
class ProductSplit {
 public:
  ProductSplit(int64_t batches, const ProductShape& shape, ThreadPool& pool, RowLimits limits = {});

  // Whether each block has all the columns.
  bool has_whole_rows() const { return column_parts_ == 1; }
  void ForEachBlock(absl::FunctionRef<void(const ProductBlock&)> visit) const;

 private:
  int64_t batches_;
  ProductShape shape_;
  ThreadPool& pool_;
  int64_t block_rows_;
  int64_t tasks_;
  int64_t row_parts_;
  int64_t column_parts_;
};

// What a thread's next block, of as many rows, will read.
struct NextInput {
  NextInput() = default;
  // The part of x that is `scale` times as far along as the block after this one, plus `lead` rows.
  NextInput(const ProductBlock& block, Rows x, int64_t columns, int64_t scale = 1, int64_t lead = 0)
      : follows_another(!block.is_first) {
    if (block.is_last || x.stride > 2 * columns) return;
    floats = {AddressOf(x.data, (block.rows.end * scale + lead) * x.stride), block.rows.size() * scale * x.stride};
  }

  Upcoming floats;               // Empty if there is no such block.
  bool follows_another = false;  // Whether this block does, which has then read the weights.
};

// c[:, columns] = epilogue(a * b[:, columns]) for at most kBlockRows rows, with a b that is given apart.
struct BlockProduct {
  LeftOperand a;
  int64_t rows;
  Range columns;
  Epilogue epilogue;
  MutableRows c;
  NextInput next_input;
};

// With a packed b, and b.ScratchSize(1) floats of scratch.
void MultiplyBlock(const BlockProduct& product, const PackedWeights& b, float* scratch);
// With alpha times a b that it packs as it goes, into ScratchPanelSize floats.
void MultiplyBlock(const BlockProduct& product, const RightOperand& b, int64_t depth, float alpha, float* scratch);
int64_t ScratchPanelSize(int64_t depth);

}  // namespace graphfuse::kernels
