#include "graphfuse/kernels/cpu/elementwise.h"

#include <algorithm>
#include <array>

#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {
namespace {

// A chain runs on so many elements at a time, which keeps its results in the first cache.
constexpr int64_t kPieceSize = 1024;

int64_t CostOf(const UnaryFunction& function) { return IsCheap(function.op) ? kCopyCost : kExpCost; }

std::vector<std::span<const int64_t>> Prepend(std::span<const int64_t> first,
                                              std::span<const std::span<const int64_t>> rest) {
  std::vector<std::span<const int64_t>> all(rest.size() + 1, first);
  std::ranges::copy(rest, all.begin() + 1);
  return all;
}

}  // namespace

void Unary(const UnaryFunction& function, int64_t size, const float* x, float* y, ThreadPool& pool) {
  ForEachShare(size, CostOf(function), pool,
               [&](Range share) { UnaryRows(function, 1, share.size(), {x + share.begin}, {y + share.begin}); });
}

ElementwiseChain::ElementwiseChain(std::span<const int64_t> dims, std::span<const int64_t> y_strides,
                                   std::span<const std::span<const int64_t>> input_strides, std::vector<Link> links)
    : loops_(dims, Prepend(y_strides, input_strides)), links_(std::move(links)) {
  const int inputs = static_cast<int>(input_strides.size());
  std::array<int, kMaxInputs + kMaxLinks> last_reader{};
  for (int i = 0; i < std::ssize(links_); ++i) {
    const auto* function = std::get_if<UnaryFunction>(&links_[i].op);
    if (function != nullptr) links_[i].b = links_[i].a;
    last_reader[links_[i].a] = last_reader[links_[i].b] = i;
    cost_ += function != nullptr ? CostOf(*function) : kCopyCost;
  }
  std::array<int, kMaxLinks> free_from{};
  for (int i = 0; i < std::ssize(links_); ++i) {
    const auto buffer = std::ranges::find_if(free_from, [&](int link) { return link <= i; });
    *buffer = last_reader[inputs + i];
    buffer_of_link_.push_back(static_cast<int>(buffer - free_from.begin()));
  }
}

void ElementwiseChain::RunPiece(const LoopNest::Block& piece, std::span<const float* const> inputs, float* y) const {
  alignas(64) float buffers[kMaxLinks][kPieceSize];
  Grid values[kMaxInputs + kMaxLinks];
  Grid* next = values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const LoopNest::Operand& input = piece.operands[i + 1];
    *next++ = {inputs[i] + input.offset, input.row_stride, input.column_stride};
  }
  const LoopNest::Operand& output = piece.operands[0];
  const bool scattered = output.column_stride != 1 && piece.columns > 1;
  MutableRows result;
  for (size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links_[i];
    result = i + 1 < links_.size() || scattered ? MutableRows{buffers[buffer_of_link_[i]], piece.columns}
                                                : MutableRows{y + output.offset, output.row_stride};
    if (const auto* op = std::get_if<BinaryOp>(&link.op)) {
      BinaryRows(*op, piece.rows, piece.columns, values[link.a], values[link.b], result);
    } else {
      const Rows x = AsRows(values[link.a], piece.rows, piece.columns, result);
      UnaryRows(std::get<UnaryFunction>(link.op), piece.rows, piece.columns, x, result);
    }
    *next++ = {result.data, result.stride, 1};
  }
  for (int64_t i = 0; scattered && i < piece.rows; ++i) {
    float* row = y + output.offset + i * output.row_stride;
    for (int64_t j = 0; j < piece.columns; ++j) row[j * output.column_stride] = result.row(i)[j];
  }
}

void ElementwiseChain::Run(std::span<const float* const> inputs, float* y, ThreadPool& pool) const {
  loops_.ForEachBlock(cost_, pool, [&](const LoopNest::Block& block) {
    const int64_t columns = std::min(block.columns, kPieceSize), rows = kPieceSize / columns;
    LoopNest::Block piece = block;
    for (int64_t i = 0; i < block.rows; i += rows) {
      for (int64_t j = 0; j < block.columns; j += columns) {
        piece.rows = std::min(rows, block.rows - i), piece.columns = std::min(columns, block.columns - j);
        for (size_t k = 0; k <= inputs.size(); ++k) {
          const LoopNest::Operand& whole = block.operands[k];
          piece.operands[k].offset = whole.offset + i * whole.row_stride + j * whole.column_stride;
        }
        RunPiece(piece, inputs, y);
      }
    }
  });
}

Binary::Binary(BinaryOp op, std::span<const int64_t> dims, std::span<const int64_t> a_strides,
               std::span<const int64_t> b_strides)
    : chain_(dims, DenseStrides(dims), std::array{a_strides, b_strides}, {{op, 0, 1}}) {}

void Binary::Run(const float* a, const float* b, float* y, ThreadPool& pool) const {
  chain_.Run(std::array{a, b}, y, pool);
}

}  // namespace graphfuse::kernels
