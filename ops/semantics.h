// What an op means: the types of its results, and their plain values. Composite ops get both from their decomposition.
#pragma once

#include "graphfuse/compat/registry.h"
#include "graphfuse/ops/op_call.h"

namespace graphfuse {

// InvalidArgument if the operands provably do not fit; Unimplemented if there is no rule for them.
absl::StatusOr<Types> InferResults(const OpRegistry& registry, const OpCall& call);

// Slow and obvious: the reference for kernels and rules, and the engine of constant folding. Every present operand
// needs its data.
absl::StatusOr<Tensors> Evaluate(const OpRegistry& registry, const OpCall& call);

bool CanEvaluate(const OpDef& def);

// The call that a node makes, with the data of its constant operands.
OpCall CallOf(const Node& node, const OpDef& def);

}  // namespace graphfuse
