// Memory for packed weights.
#pragma once

#include <cstdint>
#include <memory>

namespace graphfuse::kernels {

// Uninitialised, and on huge pages where the system has them.
std::shared_ptr<float> AllocateWeights(int64_t floats);

}  // namespace graphfuse::kernels
