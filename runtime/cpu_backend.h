#pragma once

#include <memory>

#include "graphfuse/runtime/backend.h"
#include "graphfuse/runtime/executor.h"

namespace graphfuse {

// A run allocates its outputs, and nothing else unless an op has no kernel.
std::unique_ptr<Backend> MakeCpuBackend(const OpRegistry& registry, const ExecutorOptions& options);

}  // namespace graphfuse
