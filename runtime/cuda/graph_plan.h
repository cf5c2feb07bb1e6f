#pragma once

#include "graphfuse/runtime/backend.h"
#include "graphfuse/runtime/cuda/card.h"

namespace graphfuse::cuda {

// A run copies the inputs to the card, replays the steps as one CUDA graph, and copies the outputs back.
std::unique_ptr<BoundPlan> MakeGraphPlan(Plan plan, Card& card);

}  // namespace graphfuse::cuda
