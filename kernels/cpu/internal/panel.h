// The unit of every matrix product. A panel is kPanelColumns adjacent columns of the right operand, dense by rows, and
// padded with zeros where the operand ends.
#pragma once

#include <array>
#include <cstdint>

#include "graphfuse/kernels/cpu/epilogue.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/internal/prefetch.h"

namespace graphfuse::kernels {

constexpr int64_t kPanelColumns = 32;
// The tallest tile. Threads cut rows at multiples of it.
constexpr int64_t kStripRows = 8;
// A block's rows over one slab of depth, and two panels of that slab, fit the second cache.
constexpr int64_t kBlockRows = 128;
constexpr int64_t kSlabDepth = 768;

// A float32 matrix with strides in elements. Needs no alignment.
struct RightOperand {
  static RightOperand Dense(const void* data, int64_t depth, int64_t columns, bool transposed) {
    return {data, columns, transposed ? 1 : columns, transposed ? depth : 1};
  }

  const void* data;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

// Writes the rows `depths` of the panel that starts at `column`.
void PackPanel(const RightOperand& b, Range depths, int64_t column, float* panel);

// The left operand is read in place, through a table of addresses. Each row is a series of segments of one length: a
// matrix has one, and a convolution one for each tap.
struct LeftOperand {
  // [segments][table_stride]. Tiles also read the rows up to kStripRows past the last, so those must be valid.
  const float* const* starts;
  int64_t table_stride;
  int64_t segment_length;
  int64_t depth_stride = 1;
};

// The table of up to kBlockRows rows of a matrix.
class RowTable {
 public:
  RowTable(Rows matrix, int64_t rows) {
    for (int64_t i = 0; i < rows; ++i) starts_[i] = matrix.row(i);
    std::fill_n(starts_ + rows, kStripRows, matrix.data);
  }
  LeftOperand Operand(int64_t depth, int64_t depth_stride = 1) const { return {starts_, 0, depth, depth_stride}; }

 private:
  const float* starts_[kBlockRows + kStripRows];
};

struct PreparedRows;

// c = epilogue(a[:, depths] * panel * row_scales * column_scales).
struct PanelProduct {
  int64_t rows;
  int64_t columns;  // Of c: at most kPanelColumns.
  LeftOperand a;
  Range depths;
  const float* panel;
  // Fetched meanwhile: the first at an even pace, and of the others each tile's own rows and columns.
  Upcoming ahead;
  std::array<UpcomingRows, 3> rows_ahead;
  const float* row_scales = nullptr;       // Null, or valid as far as the table is.
  const float* column_scales = nullptr;    // Null, or one for each column.
  const PreparedRows* prepared = nullptr;  // What `a` is, if it has been prepared.
  const float* column_terms = nullptr;     // Null if the panel does not pair.
  Epilogue epilogue;
  MutableRows c;
};

// Each element is summed in order of depth. Its value does not depend on which columns or other strips come with it.
void MultiplyPanel(const PanelProduct& product);

}  // namespace graphfuse::kernels
