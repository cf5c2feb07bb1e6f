#pragma once

#include "graphfuse/kernels/cpu/reduce.h"
#include "graphfuse/runtime/cpu/lowering.h"

namespace graphfuse::cpu {

// For a step whose result is its first operand, reduced over the marked axes.
void LowerReduction(Lowering& lowering, const Step& step, kernels::ReduceOp op, const std::vector<bool>& reduced);

}  // namespace graphfuse::cpu
