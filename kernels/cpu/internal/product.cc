#include "graphfuse/kernels/cpu/internal/product.h"

#include <algorithm>
#include <numeric>

#include "graphfuse/kernels/cpu/internal/panel.h"

namespace graphfuse::kernels {
namespace {

// A block's rows over one slab of depth, and two panels of that slab, fit the second cache.
constexpr int64_t kBlockRows = 128;
constexpr int64_t kSlabDepth = 768;
// Rows are cut at multiples of the tallest tile.
constexpr int64_t kRowUnit = 8;
// Threads that split the rows keep them in their own caches from layer to layer, but each reads all the weights. That
// pays from about so many rows a thread.
constexpr int64_t kLeastRowsToSplit = 48;

// With few rows, reading the right operand takes longer than the arithmetic.
int64_t Cost(const ProductShape& shape) {
  constexpr int64_t kMultipliesPerCopy = 8;
  return std::max<int64_t>(shape.rows / kMultipliesPerCopy, 1) * shape.depth * shape.columns * kCopyCost;
}

// Where a panel is: its slab and its first column.
struct PanelAt {
  Range depths;
  int64_t column;
};

// Runs a block's panels slab by slab. `supply` sets the panel of each product, and the one to fetch meanwhile.
void MultiplyPanels(const Product& product, const ProductBlock& block,
                    absl::FunctionRef<void(const PanelAt& now, const PanelAt& next, PanelProduct&)> supply) {
  static constexpr float kZeros[kPanelColumns] = {};
  const ProductShape& shape = product.shape;
  const auto first_of_slab = [&](int64_t k) {
    return PanelAt{{k, std::min(shape.depth, k + kSlabDepth)}, block.columns.begin};
  };
  PanelProduct step{.rows = block.rows.size(),
                    .a_row_stride = product.transpose_a ? 1 : shape.depth,
                    .a_depth_stride = product.transpose_a ? shape.rows : 1,
                    .alpha = product.alpha,
                    .c_stride = shape.columns};
  // No depth at all is one empty slab, which writes the bias.
  for (int64_t k = 0; k == 0 || k < shape.depth; k += kSlabDepth) {
    // The thread's next block, if there is one, starts over.
    const PanelAt next_slab = first_of_slab(k + kSlabDepth < shape.depth ? k + kSlabDepth : 0);
    for (PanelAt at = first_of_slab(k); at.column < block.columns.end; at.column += kPanelColumns) {
      const PanelAt beside{at.depths, at.column + kPanelColumns};
      supply(at, beside.column < block.columns.end ? beside : next_slab, step);
      step.depth = at.depths.size();
      step.columns = std::min(kPanelColumns, block.columns.end - at.column);
      step.a = product.a + block.rows.begin * step.a_row_stride + k * step.a_depth_stride;
      step.c = product.c + block.rows.begin * shape.columns + at.column;
      step.start = k > 0 ? step.c : product.bias != nullptr ? product.bias + at.column : kZeros;
      step.start_stride = k > 0 ? step.c_stride : 0;
      MultiplyPanel(step);
    }
  }
}

}  // namespace

ProductSplit::ProductSplit(int64_t batches, const ProductShape& shape, ThreadPool& pool)
    : batches_(batches), shape_(shape), pool_(pool), tasks_(TasksFor(batches * Cost(shape), pool)) {
  if (batches == 0 || shape.rows == 0 || shape.columns == 0) tasks_ = 0;
  // The fewest parts of each product that give all tasks the same number.
  const int64_t parts = tasks_ == 0 ? 1 : tasks_ / std::gcd(batches, tasks_);
  row_parts_ = parts;
  for (int64_t n = 2; n <= std::min(parts, CeilDiv(shape.columns, kPanelColumns)); ++n) {
    if (parts % n == 0 && shape.rows / row_parts_ < kLeastRowsToSplit) row_parts_ = parts / n;
  }
  column_parts_ = parts / row_parts_;
}

void ProductSplit::ForEachBlock(absl::FunctionRef<void(const ProductBlock&)> visit) const {
  const int64_t parts = row_parts_ * column_parts_;
  RunTasks(tasks_, pool_, [&](int64_t task) {
    const Range share = Piece({0, batches_ * parts}, task, tasks_);
    for (int64_t part = share.begin; part < share.end; ++part) {
      const Range rows = Piece({0, shape_.rows}, part % parts / column_parts_, row_parts_, kRowUnit);
      const Range columns = Piece({0, shape_.columns}, part % column_parts_, column_parts_, kPanelColumns);
      const int64_t blocks = CeilDiv(rows.size(), kBlockRows);
      for (int64_t i = 0; i < blocks; ++i) visit({task, part / parts, Piece(rows, i, blocks, kRowUnit), columns});
    }
  });
}

void MultiplyBlock(const Product& product, const ProductBlock& block, const PackedWeights& b) {
  MultiplyPanels(product, block, [&](const PanelAt& now, const PanelAt& next, PanelProduct& step) {
    step.panel = b.Panel(now.depths.begin, now.column);
    step.next_panel = b.Panel(next.depths.begin, next.column);
    step.next_depth = next.depths.size();
  });
}

void MultiplyBlock(const Product& product, const ProductBlock& block, const float* b, bool transpose_b,
                   float* scratch) {
  const RightOperand operand{b, product.shape.depth, product.shape.columns, transpose_b};
  MultiplyPanels(product, block, [&](const PanelAt& now, const PanelAt& /*next*/, PanelProduct& step) {
    PackPanel(operand, now.depths, now.column, scratch);
    step.panel = step.next_panel = scratch;
    step.next_depth = 0;
  });
}

int64_t ScratchPanelSize(int64_t depth) { return std::min(depth, kSlabDepth) * kPanelColumns; }

}  // namespace graphfuse::kernels
