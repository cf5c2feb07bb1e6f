// The unit of every matrix product. A panel is kPanelColumns adjacent columns of the right operand, dense by rows, and
// padded with zeros where the operand ends.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

constexpr int64_t kPanelColumns = 32;

// A float32 matrix [depth, columns], stored as [columns, depth] if `transposed`. Needs no alignment.
struct RightOperand {
  const void* data;
  int64_t depth;
  int64_t columns;
  bool transposed;
};

// Writes the rows `depths` of the panel that starts at `column`.
void PackPanel(const RightOperand& b, Range depths, int64_t column, float* panel);

// c = alpha * a * panel + start. Strides are in elements.
struct PanelProduct {
  int64_t rows;
  int64_t depth;
  int64_t columns;  // Of c and start: at most kPanelColumns.
  const float* a;
  int64_t a_row_stride;
  int64_t a_depth_stride;
  const float* panel;
  const float* next_panel;  // Fetched into the cache meanwhile.
  int64_t next_depth;
  float alpha;
  const float* start;  // May be c.
  int64_t start_stride;
  float* c;
  int64_t c_stride;
};

// Each element is summed in order of depth, so its value does not depend on which rows or columns come with it.
void MultiplyPanel(const PanelProduct& product);

}  // namespace graphfuse::kernels
