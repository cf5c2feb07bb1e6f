#pragma once

#include "graphfuse/ops/op_call.h"

namespace graphfuse {

// A matmul as a list of [m, k] x [k, n] products.
struct MatMulGeometry {
  int64_t m, k, n;
  bool transpose_x, transpose_y;
  Ints x_offsets, y_offsets;  // Of each product's operands, in elements.
};

// For a call whose types are static and valid.
MatMulGeometry GeometryOfMatMul(const OpCall& call);

}  // namespace graphfuse
