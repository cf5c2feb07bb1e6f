#pragma once

#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {

// The position that `id` names among `length`, or -1 if it gives zeros: as padding, or because it strays.
__device__ inline int64_t ResolveId(int64_t id, int64_t length, bool from_end, int64_t padding, int* stray) {
  if (id < 0 && from_end) id += length;
  if (id >= 0 && id < length) return id == padding ? -1 : id;
  if (stray != nullptr) *stray = 1;
  return -1;
}

}  // namespace graphfuse::kernels::cuda
