// Where the tensors of a Plan lie in its one block of memory.
#pragma once

#include <span>

#include "graphfuse/runtime/plan.h"

namespace graphfuse {

// Gives each buffer of Kind::kArena an offset, apart from those that are in use at the same time. Returns the size.
size_t PlaceInArena(std::span<Plan::Buffer> buffers);

}  // namespace graphfuse
