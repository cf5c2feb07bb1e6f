// Copies of tiles by the tensor memory accelerator. What lies outside a matrix reads as zeros, and is not written.
#pragma once

#include <cuda.h>

#include "graphfuse/kernels/cuda/internal/cluster.cuh"

namespace graphfuse::kernels::cuda {

// A matrix of halves as [columns / box_columns][rows][box_columns], so that one copy brings `boxes` boxes of
// `box_rows`, each swizzled over its width. With `boxes` 0 it is a plain matrix, which may end within a box.
inline absl::Status Describe(CUtensorMap& map, const void* data, int64_t rows, int64_t columns, uint32_t box_rows,
                             uint32_t box_columns, uint32_t boxes = 0) {
  // The driver is not linked, so that a program starts without it.
  static const auto encode = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const cuuint64_t width = columns,
                   dims[] = {boxes > 0 ? box_columns : width, static_cast<cuuint64_t>(rows), width / box_columns};
  const cuuint64_t pitches[] = {2 * width, 2 * box_columns};
  const cuuint32_t box[] = {box_columns, box_rows, boxes}, steps[] = {1, 1, 1};
  const auto swizzle = box_columns == 64   ? CU_TENSOR_MAP_SWIZZLE_128B
                       : box_columns == 32 ? CU_TENSOR_MAP_SWIZZLE_64B
                                           : CU_TENSOR_MAP_SWIZZLE_32B;
  const bool done = encode != nullptr &&
                    encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, boxes > 0 ? 3 : 2, const_cast<void*>(data), dims,
                           pitches, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                           CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
  return done ? absl::OkStatus() : absl::InternalError("CUDA: the driver cannot describe a matrix for TMA");
}

__device__ inline void PrefetchDescription(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

__device__ inline void LoadBoxes(uint32_t to, const CUtensorMap& map, int row, int box, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0],[%1,{%2,%3,%4}],[%5];" ::"r"(
          to),
      "l"(&map), "r"(0), "r"(row), "r"(box), "r"(done.address)
      : "memory");
}
// To the same place in the cluster's first `blocks` blocks.
__device__ inline void BroadcastBoxes(uint32_t to, const CUtensorMap& map, int row, int box, Barrier done, int blocks) {
  const uint16_t mask = (1 << blocks) - 1;
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0],[%1,{%2,%3,%4}],[%5],%6;" ::"r"(to),
      "l"(&map), "r"(0), "r"(row), "r"(box), "r"(done.address), "h"(mask)
      : "memory");
}
__device__ inline void PrefetchBoxes(const CUtensorMap& map, int row, int box) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0,{%1,%2,%3}];" ::"l"(&map), "r"(0), "r"(row), "r"(box));
}

__device__ inline void LoadBox(uint32_t to, const CUtensorMap& map, int row, int column, Barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0],[%1,{%2,%3}],[%4];" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(done.address)
      : "memory");
}
__device__ inline void PrefetchBox(const CUtensorMap& map, int row, int column) {
  asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0,{%1,%2}];" ::"l"(&map), "r"(column), "r"(row));
}
__device__ inline void StoreBox(uint32_t from, const CUtensorMap& map, int row, int column) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1,{%2,%3}],[%0];" ::"r"(from), "l"(&map),
               "r"(column), "r"(row)
               : "memory");
}
__device__ inline void CommitStores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
// Until this thread's stores have left shared memory.
__device__ inline void WaitForStores() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

}  // namespace graphfuse::kernels::cuda
