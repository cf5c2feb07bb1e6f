#include "graphfuse/kernels/cpu/internal/product.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "graphfuse/kernels/cpu/internal/prepared_rows.h"

namespace graphfuse::kernels {
namespace {

// Looking for zeros in rows of shorter segments would cost more than it saves.
constexpr int64_t kShortestGathered = 32;

// With few rows, reading the right operand takes longer than the arithmetic.
int64_t Cost(const ProductShape& shape) {
  constexpr int64_t kMultipliesPerCopy = 8;
  return std::max<int64_t>(shape.rows / kMultipliesPerCopy, 1) * shape.depth * shape.columns * kCopyCost;
}

// No depth at all is one empty slab, which applies the epilogue.
template <typename Visit>
void ForEachSlab(int64_t depth, const Visit& visit) {
  for (int64_t k = 0; k == 0 || k < depth; k += kSlabDepth) visit(Range{k, std::min(depth, k + kSlabDepth)});
}

// Sets the part of `step` that gives the panel at `column` its place in c. Each slab adds to what those before it
// stored.
void Aim(PanelProduct& step, const BlockProduct& product, int64_t column, bool first_slab, bool last_slab) {
  step.columns = std::min(kPanelColumns, product.columns.end - column);
  step.c = product.c.From(0, column);
  step.epilogue = product.epilogue.From(0, column);
  if (!first_slab) step.epilogue.bias = nullptr, step.epilogue.addend = step.c;
  if (!last_slab) step.epilogue = {step.epilogue.bias, step.epilogue.addend};
}

// Says what the tiles of each panel fetch meanwhile.
class Fetcher {
 public:
  Fetcher(const BlockProduct& product, const PackedWeights& b)
      : product_(product), b_(b), input_(product.next_input.floats) {
    // So many weights stay in the second cache from block to block, which frees the even pace for the next block's
    // input.
    constexpr int64_t kCachedWeights = 96 << 10;
    const int64_t panels = CeilDiv(product.columns.size(), kPanelColumns) * CeilDiv(b.depth(), kSlabDepth);
    if (product.next_input.follows_another && b.depth() * product.columns.size() <= kCachedWeights) {
      input_share_ = CeilDiv(input_.size, std::max<int64_t>(panels, 1));
    }
  }

  void Aim(PanelProduct& step, Range depths, int64_t column) {
    // After the last slab the thread's next block, if there is one, starts over.
    const bool wraps = column + kPanelColumns >= product_.columns.end;
    const int64_t k = !wraps ? depths.begin : depths.end < b_.depth() ? depths.end : 0;
    const int64_t j = wraps ? product_.columns.begin : column + kPanelColumns,
                  row = wraps && k == 0 ? product_.rows : 0;
    step.rows_ahead = {};
    // The rows past the last block are another thread's.
    if (row == 0 || product_.next_input.floats.size > 0) {
      const Epilogue& epilogue = product_.epilogue;
      step.rows_ahead = {UpcomingRows(product_.c, row, j),
                         UpcomingRows(epilogue.addend.data != nullptr ? epilogue.addend : epilogue.residual, row, j)};
    }
    if (input_share_ > 0) {
      step.ahead = TakeInput(input_share_);
      return;
    }
    step.ahead = {AddressOf(b_.Panel(k, j)), std::min(kSlabDepth, b_.depth() - k) * kPanelColumns};
    // The input then comes with the last panels, so that it is still in the cache when it is needed.
    if (depths.end == b_.depth() && input_.size > 0 && (product_.columns.end - column) * product_.rows <= input_.size) {
      step.rows_ahead[2] = {TakeInput(product_.rows * kPanelColumns).address, kPanelColumns};
    }
  }

 private:
  Upcoming TakeInput(int64_t floats) {
    input_.size -= floats;
    return {std::exchange(input_.address, input_.address + floats * sizeof(float)), floats};
  }

  const BlockProduct& product_;
  const PackedWeights& b_;
  Upcoming input_;  // What is left of it.
  int64_t input_share_ = 0;
};

}  // namespace

RowLimits LimitsFor(const PackedWeights& weights) {
  constexpr int64_t kSmall = 64 << 10;
  return weights.depth() * weights.columns() <= kSmall ? RowLimits{.per_thread = 2 * kStripRows} : RowLimits{};
}

ProductSplit::ProductSplit(int64_t batches, const ProductShape& shape, ThreadPool& pool, RowLimits limits)
    : batches_(batches),
      shape_(shape),
      pool_(pool),
      block_rows_(limits.per_block),
      tasks_(TasksFor(batches * Cost(shape), pool)) {
  if (batches == 0 || shape.rows == 0 || shape.columns == 0) tasks_ = 0;
  // The fewest parts of each product that give all tasks the same number.
  const int64_t parts = tasks_ == 0 ? 1 : tasks_ / std::gcd(batches, tasks_);
  row_parts_ = parts;
  for (int64_t n = 2; n <= std::min(parts, CeilDiv(shape.columns, kPanelColumns)); ++n) {
    if (parts % n == 0 && shape.rows / row_parts_ < limits.per_thread) row_parts_ = parts / n;
  }
  column_parts_ = parts / row_parts_;
}

void ProductSplit::ForEachBlock(absl::FunctionRef<void(const ProductBlock&)> visit) const {
  const int64_t parts = row_parts_ * column_parts_;
  RunTasks(tasks_, pool_, [&](int64_t task) {
    const Range share = Piece({0, batches_ * parts}, task, tasks_);
    for (int64_t part = share.begin; part < share.end; ++part) {
      const Range rows = Piece({0, shape_.rows}, part % parts / column_parts_, row_parts_, kStripRows);
      const Range columns = Piece({0, shape_.columns}, part % column_parts_, column_parts_, kPanelColumns);
      const int64_t blocks = CeilDiv(rows.size(), block_rows_);
      for (int64_t i = 0; i < blocks; ++i) {
        visit({task, part / parts, Piece(rows, i, blocks, kStripRows), columns, i == 0, i + 1 == blocks});
      }
    }
  });
}

void MultiplyBlock(const BlockProduct& product, const PackedWeights& b, float* scratch) {
  const Range columns = product.columns;
  Fetcher fetcher(product, b);
  ForEachSlab(b.depth(), [&](Range depths) {
    PanelProduct step{.rows = product.rows, .a = product.a, .depths = depths};
    const PairedSlab* slab = b.ScaledSlab(depths.begin);
    if (slab != nullptr || (b.skips_zeros() && product.a.segment_length >= kShortestGathered)) {
      PreparedRows& prepared = *new (scratch) PreparedRows;
      PrepareRows(product.a, product.rows, depths, slab, prepared);
      step.a = prepared.Operand(depths.size()), step.depths = {0, depths.size()}, step.prepared = &prepared;
      if (slab != nullptr) step.row_scales = prepared.scales;
    }
    for (int64_t j = columns.begin; j < columns.end; j += kPanelColumns) {
      step.panel = b.Panel(depths.begin, j);
      fetcher.Aim(step, depths, j);
      if (slab != nullptr) {
        step.column_scales = &slab->column_scales[j];
        step.column_terms = slab->panel_pairs[j / kPanelColumns] != 0 ? &slab->column_terms[j] : nullptr;
      }
      Aim(step, product, j, depths.begin == 0, depths.end == b.depth());
      MultiplyPanel(step);
    }
  });
}

void MultiplyBlock(const BlockProduct& product, const RightOperand& b, int64_t depth, float alpha, float* scratch) {
  std::array<float, kPanelColumns> alphas;
  alphas.fill(alpha);
  ForEachSlab(depth, [&](Range depths) {
    PanelProduct step{
        .rows = product.rows, .a = product.a, .depths = depths, .panel = scratch, .column_scales = alphas.data()};
    for (int64_t j = product.columns.begin; j < product.columns.end; j += kPanelColumns) {
      PackPanel(b, depths, j, scratch);
      Aim(step, product, j, depths.begin == 0, depths.end == depth);
      MultiplyPanel(step);
    }
  });
}

int64_t ScratchPanelSize(int64_t depth) { return std::min(depth, kSlabDepth) * kPanelColumns; }

}  // namespace graphfuse::kernels
