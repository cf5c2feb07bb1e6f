#pragma once

#include "graphfuse/ir/graph.h"

namespace graphfuse {

// Checks order, use lists, and that each operand is defined before its use and visible there. Linear in the graph.
absl::Status VerifyStructure(const Graph& graph);

}  // namespace graphfuse
