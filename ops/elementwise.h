#pragma once

#include "graphfuse/ops/op_call.h"

namespace graphfuse {

// True for the ops whose result at each position depends only on the broadcast operands at that position.
bool IsElementwise(std::string_view op);

// The strides with which operand `i` of an elementwise call is read against a result of `rank` dims, heeding `axis`.
// The operand's shape must be static.
Ints OperandStrides(const OpCall& call, int i, int rank);

}  // namespace graphfuse
