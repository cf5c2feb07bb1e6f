#pragma once

#include "graphfuse/compat/registry.h"

namespace graphfuse {

// Gives every result, region argument and variable the type that follows from the inputs and the constants.
// A result that no rule explains keeps its dtype and loses its shape. So does one whose operands do not fit: a model
// may hold such a node in a branch that never runs. The status tells of the first misfit in a node that a rewrite made.
absl::Status InferTypes(Graph& graph, const OpRegistry& registry);

// Checks each node that is not opaque against its definition. Shape rules and evaluation rely on this.
absl::Status CheckAgainstDefinitions(const Graph& graph, const OpRegistry& registry);

// What is wrong with one node, if anything.
Refusal JudgeByDefinition(const Node& node, const OpDef& def, Doubt doubt);

}  // namespace graphfuse
