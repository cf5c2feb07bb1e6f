// Barriers in shared memory, and the exchange of row statistics among the blocks of a cluster. From sm_90 on.
#pragma once

#include "graphfuse/kernels/cuda/internal/common.cuh"

#if __CUDA_ARCH__ >= 900
#define GF_CLUSTER_ASM(...) asm volatile(__VA_ARGS__)
#else
#define GF_CLUSTER_ASM(...) __trap()
#endif

namespace graphfuse::kernels::cuda {

__device__ inline void ClusterArrive() { GF_CLUSTER_ASM("barrier.cluster.arrive.relaxed;" ::: "memory"); }
__device__ inline void ClusterWait() { GF_CLUSTER_ASM("barrier.cluster.wait;" ::: "memory"); }

// Where `address` of this block's shared memory is in another block's.
__device__ inline uint32_t InBlock(uint32_t address, int rank) {
  GF_CLUSTER_ASM("mapa.shared::cluster.u32 %0,%0,%1;" : "+r"(address) : "r"(rank));
  return address;
}

// A phase ends when all its arrivals have come, and all the bytes that they announced.
struct Barrier {
  __device__ Barrier operator[](int i) const { return {address + 8 * i}; }
  __device__ void Init(int arrivals) const {
    GF_CLUSTER_ASM("mbarrier.init.shared::cta.b64 [%0],%1; fence.mbarrier_init.release.cluster;" ::"r"(address),
                   "r"(arrivals)
                   : "memory");
  }
  __device__ void Arrive() const {
    GF_CLUSTER_ASM("mbarrier.arrive.shared::cta.b64 _,[%0];" ::"r"(address) : "memory");
  }
  __device__ void ArriveInBlock(int rank) const {
    GF_CLUSTER_ASM("mbarrier.arrive.shared::cluster.b64 _,[%0];" ::"r"(InBlock(address, rank)) : "memory");
  }
  __device__ void ArriveExpecting(int bytes) const {
    GF_CLUSTER_ASM("mbarrier.arrive.expect_tx.shared::cta.b64 _,[%0],%1;" ::"r"(address), "r"(bytes) : "memory");
  }
  __device__ void Wait(int parity) const {
    GF_CLUSTER_ASM(
        "{.reg .pred p; RETRY: mbarrier.try_wait.parity.shared::cta.b64 p,[%0],%1; @!p bra RETRY;}" ::"r"(address),
        "r"(parity)
        : "memory");
  }

  uint32_t address;
};

// Of one block's part of a row.
struct alignas(8) Moments {
  // Stores this at `address` in another block, and counts its bytes at the barrier there.
  __device__ void Send(int rank, uint32_t address, Barrier barrier) const {
    GF_CLUSTER_ASM("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0],{%1,%2},[%3];" ::"r"(
                       InBlock(address, rank)),
                   "f"(mean), "f"(squares), "r"(InBlock(barrier.address, rank))
                   : "memory");
  }

  float mean;
  float squares;  // Of the differences from the mean.
};

// The whole row's mean and 1 / sqrt(variance + epsilon), by Chan's formula. kLanes lanes hold kParts parts each, of
// `counts` elements. A part of none is all zeros.
template <int kLanes, int kParts>
__device__ float2 MeanAndScale(const Moments (&parts)[kParts], const float (&counts)[kParts], float share,
                               float epsilon) {
  float mean = 0, squares = 0;
  GF_FOR (p, kParts) mean += counts[p] * parts[p].mean;
  mean = LaneSum<kLanes>(mean) * share;
  GF_FOR (p, kParts) squares += parts[p].squares + counts[p] * (parts[p].mean - mean) * (parts[p].mean - mean);
  return {mean, rsqrtf(LaneSum<kLanes>(squares) * share + epsilon)};
}

}  // namespace graphfuse::kernels::cuda
