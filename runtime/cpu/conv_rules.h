#pragma once

#include "graphfuse/runtime/cpu/lowering.h"

namespace graphfuse::cpu {

// The order of an image op's axes that has the channels innermost.
Order ChannelsLast(const OpCall& call);

// If `step` scales each channel of each image for a pointwise conv alone, lowers both, and returns true.
bool LowerGatedConv(Lowering& lowering, const Step& step);

}  // namespace graphfuse::cpu
