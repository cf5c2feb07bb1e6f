#include "graphfuse/kernels/cpu/internal/product.h"

#include <algorithm>
#include <array>
#include <numeric>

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
  // Such weights stay in the second cache from block to block.
  constexpr int64_t kCachedWeights = 96 << 10;
  const bool fetches_input = product.next_input.size > 0 && b.depth() * columns.size() <= kCachedWeights;
  Upcoming input = product.next_input;
  input.size = CeilDiv(input.size,
                       CeilDiv(columns.size(), kPanelColumns) * std::max<int64_t>(CeilDiv(b.depth(), kSlabDepth), 1));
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
      // After the last slab the thread's next block, if there is one, starts over.
      const bool wraps = j + kPanelColumns >= columns.end;
      const int64_t next_k = !wraps ? depths.begin : depths.end < b.depth() ? depths.end : 0;
      step.panel = b.Panel(depths.begin, j);
      const int64_t next_j = wraps ? columns.begin : j + kPanelColumns;
      step.ahead = fetches_input ? input
                                 : Upcoming{AddressOf(b.Panel(next_k, next_j)),
                                            std::min(kSlabDepth, b.depth() - next_k) * kPanelColumns};
      input.address += input.size * sizeof(float);
      // The rows past the last block are another thread's.
      const int64_t next_row = wraps && next_k == 0 ? product.rows : 0;
      const Epilogue& epilogue = product.epilogue;
      step.rows_ahead = {};
      if (next_row == 0 || product.next_input.size > 0) {
        step.rows_ahead = {
            UpcomingRows(product.c, next_row, next_j),
            UpcomingRows(epilogue.addend.data != nullptr ? epilogue.addend : epilogue.residual, next_row, next_j)};
      }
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
