// Work that runs at the machine's peak rate of multiply-adds.
#pragma once

#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// Keeps all threads of the pool at independent multiply-adds in registers for about a millisecond, on the SIMD target
// that the kernels use. Returns the number of floating-point operations.
double SaturateFma(ThreadPool& pool);

}  // namespace graphfuse::kernels
