// The warpgroup-wide matrix instructions of sm_90a.
#pragma once

#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {

// For each type T and each N, with d as Mma has it, tile after tile:
//   Wgmma(T, float (&d)[N / 2], uint64_t a, uint64_t b, int add): d[64, N] = a[64, 16] * transpose(b[N, 16]) + add * d
//   Wgmma(T, float (&d)[N / 2], const uint32_t (&a)[4], uint64_t b): d[64, N] += a[64, 16] * b[16, N]
#include "wgmma_forms.inc"

// A matrix in shared memory with rows of 128 bytes, swizzled in groups of 8. Adding n moves it by 16 * n bytes.
__device__ inline uint64_t Descriptor(uint32_t address) {
  return (address & 0x3ffff) >> 4 | uint64_t{1} << 16 | uint64_t{64} << 32 | uint64_t{1} << 62;
}

__device__ inline void WgmmaBegin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void WgmmaCommit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int kPending>
__device__ void WgmmaWait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving other uses of the accumulators across this point.
template <int kSize>
__device__ void Pin(float (&d)[kSize]) {
  GF_FOR (i, kSize) asm volatile("" : "+f"(d[i])::"memory");
}

// Lets wgmma and TMA see this thread's writes to shared memory, after a barrier.
__device__ inline void PublishSharedWrites() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

}  // namespace graphfuse::kernels::cuda
