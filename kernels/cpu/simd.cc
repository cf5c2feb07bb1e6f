#include "graphfuse/kernels/cpu/simd.h"

#include "hwy/targets.h"

namespace graphfuse::kernels {

void DisableAvx512() { hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL); }

}  // namespace graphfuse::kernels
