#pragma once

#include <memory>

#include "graphfuse/runtime/backend.h"
#include "graphfuse/runtime/executor.h"

namespace graphfuse {

// For the calling thread's current card. Unimplemented, with the cause, if there is none or the build has no CUDA.
absl::StatusOr<std::unique_ptr<Backend>> MakeCudaBackend(Precision precision);

}  // namespace graphfuse
