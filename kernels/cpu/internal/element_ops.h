// One op on each element of a matrix, on the calling thread. `y` may be an operand.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/epilogue.h"

namespace graphfuse::kernels {

// Whether the op is so short that tiles apply it in their registers.
inline bool IsCheap(UnaryOp op) {
  return op == UnaryOp::kRelu || op == UnaryOp::kClip || op == UnaryOp::kHardSwish || op == UnaryOp::kLeakyRelu;
}

// A matrix with any strides, in elements.
struct Grid {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

// `grid` itself if its rows are dense, or else a copy of it in `room`.
Rows AsRows(const Grid& grid, int64_t rows, int64_t columns, MutableRows room);

void UnaryRows(const UnaryFunction& function, int64_t rows, int64_t columns, Rows x, MutableRows y);
void BinaryRows(BinaryOp op, int64_t rows, int64_t columns, Grid a, Grid b, MutableRows y);

// The largest size of the elements, or NaN if one is NaN.
float LargestSize(Rows x, int64_t rows, int64_t columns);

// Applies an epilogue to sums that are in memory.
void FinishRows(const Epilogue& epilogue, int64_t rows, int64_t columns, MutableRows y);

// An epilogue in two stages. Tiles apply the first in their registers, and FinishRows does the second, if there is one.
struct StagedEpilogue {
  explicit StagedEpilogue(const Epilogue& whole) : first(whole) {
    if (!whole.activation || IsCheap(whole.activation->op)) return;
    first = {whole.bias, whole.addend};
    second = {nullptr, {}, whole.activation, whole.gain, whole.shift, whole.residual};
  }

  Epilogue first;
  std::optional<Epilogue> second;
};

}  // namespace graphfuse::kernels
