// The warp-wide matrix instructions of sm_80.
#pragma once

#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {

// d[16, 8] += a[16, 16] * b[16, 8]. A lane holds rows lane / 4 and that + 8 of d, at columns 2 * (lane % 4) and the
// next.
template <typename T>
__device__ void Mma(float* d, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
#define GF_MMA(type)                                                                                                   \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                                 \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, half>) {
    GF_MMA("f16");
  } else {
    GF_MMA("bf16");
  }
#undef GF_MMA
#else
  __trap();
#endif
}

// Four 8 x 8 matrices of shared memory. Each lane names one row.
template <bool kTransposed>
__device__ void LoadMatrices(uint32_t (&r)[4], uint32_t row) {
#define GF_LOAD(form)                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3},[%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                       \
               : "r"(row)                                                             \
               : "memory")
  if constexpr (kTransposed) {
    GF_LOAD(".trans");
  } else {
    GF_LOAD("");
  }
#undef GF_LOAD
}

}  // namespace graphfuse::kernels::cuda
