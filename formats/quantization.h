#pragma once

#include "graphfuse/ir/graph.h"

namespace graphfuse {

// Freezes the readers of quantize and dequantize ops, which runtimes fuse with them. Marks all that feeds a quantize op
// as sensitive to rounding, because there a change in the last bit can become a whole step.
void ProtectQuantized(Graph& graph);

}  // namespace graphfuse
