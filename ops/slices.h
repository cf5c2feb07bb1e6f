#pragma once

#include "graphfuse/ops/op_call.h"

namespace graphfuse {

// A result that is a strided window on the first operand. Offsets and strides count elements.
struct StridedWindow {
  int64_t offset = 0;
  Ints shape, strides;
};

// True for transpose, slice, split and expand.
bool IsStridedWindow(std::string_view op);
// For a call of such an op whose types are static and valid.
StridedWindow WindowOf(const OpCall& call, int result);

}  // namespace graphfuse
