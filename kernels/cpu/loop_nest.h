// The walk over strided operands that ElementwiseChain and StridedCopy share.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// The strides of a tensor that is stored by rows.
std::vector<int64_t> DenseStrides(std::span<const int64_t> dims);

// Loops over strided operands of one shape, with as few dims as their strides allow.
class LoopNest {
 public:
  static constexpr int kMaxOperands = 8;

  // Element (i, j) of a block is at offset + i * row_stride + j * column_stride of the operand.
  struct Operand {
    int64_t offset;
    int64_t row_stride;
    int64_t column_stride;
  };
  // A piece of the two innermost loops.
  struct Block {
    int64_t rows;
    int64_t columns;
    std::array<Operand, kMaxOperands> operands;
  };

  // Each operand has a stride in elements for each dim.
  LoopNest(std::span<const int64_t> dims, std::span<const std::span<const int64_t>> strides);

  // Covers the shape with blocks, none of them empty. An element costs as much as copying `element_cost` floats.
  void ForEachBlock(int64_t element_cost, ThreadPool& pool, absl::FunctionRef<void(const Block&)> visit) const;

 private:
  struct Loop {
    int64_t size;
    std::array<int64_t, kMaxOperands> strides;
  };

  // The largest block that starts at element `begin` of the shape and stops by `end`.
  Block BlockAt(int64_t begin, int64_t end) const;

  int64_t size_ = 1;
  size_t operands_;
  std::vector<Loop> loops_;  // Innermost first; at least two.
};

}  // namespace graphfuse::kernels
