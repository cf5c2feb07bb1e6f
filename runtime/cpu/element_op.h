// Elementwise steps, in the terms of the kernels.
#pragma once

#include "graphfuse/kernels/cpu/elementwise.h"
#include "graphfuse/runtime/cpu/lowering.h"

namespace graphfuse::cpu {

// A function of operand `a`, or an op on the operands `a` and `b`. Operands that are known scalars become parameters.
using ElementOp = kernels::ElementwiseChain::Link;

// Nothing if the call is not elementwise on f32, or has no kernel.
std::optional<ElementOp> ElementOpOf(const OpCall& call);

// What a fused op's `activation_type` names, with `alpha` and `beta` if it has them. Nothing if it is empty.
std::optional<kernels::UnaryFunction> ActivationOf(const OpCall& call);

// Operand `i` of an elementwise step, broadcast to the shape of the result.
View ReadBroadcast(Lowering& lowering, const Step& step, int i);
// Its strides if it were dense: 0 where it is repeated.
Ints BroadcastPattern(const Step& step, int i);

}  // namespace graphfuse::cpu
