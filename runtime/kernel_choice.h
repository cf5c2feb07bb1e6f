// Which CPU kernel runs a call.
#pragma once

#include <optional>
#include <span>

#include "graphfuse/ops/op_call.h"
#include "graphfuse/runtime/kernel.h"
#include "graphfuse/runtime/weight_cache.h"

namespace graphfuse {

// `call` and `results` have static types. Nothing if no kernel takes the call.
std::optional<Kernel> ChooseKernel(const OpCall& call, std::span<const Type> results, WeightCache& weights,
                                   int threads);

}  // namespace graphfuse
