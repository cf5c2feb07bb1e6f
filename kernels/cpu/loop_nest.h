// The walk over strided operands that Binary and StridedCopy share.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// Loops over a dense output and two strided operands, with as few dims as their strides allow.
class LoopNest {
 public:
  // Element (i, j) of a block is at offset + i * row_stride + j * column_stride of the operand.
  struct Operand {
    int64_t offset;
    int64_t row_stride;
    int64_t column_stride;
  };
  // A piece of the two innermost loops. It is dense in the output, from `offset` on.
  struct Block {
    int64_t offset;
    int64_t rows;
    int64_t columns;
    std::array<Operand, 2> operands;
  };

  // The three spans have one length. Strides are in elements.
  LoopNest(std::span<const int64_t> dims, std::span<const int64_t> a_strides, std::span<const int64_t> b_strides);

  // Covers the output with blocks, none of them empty.
  void ForEachBlock(ThreadPool& pool, absl::FunctionRef<void(const Block&)> visit) const;

 private:
  struct Loop {
    int64_t size;
    std::array<int64_t, 2> strides;
  };

  // The largest block that starts at element `begin` of the output and stops by `end`.
  Block BlockAt(int64_t begin, int64_t end) const;

  int64_t size_ = 1;
  std::vector<Loop> loops_;  // Innermost first; at least two.
};

}  // namespace graphfuse::kernels
