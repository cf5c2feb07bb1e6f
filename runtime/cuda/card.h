#pragma once

#include "graphfuse/runtime/cuda/memory.h"
#include "graphfuse/runtime/executor.h"

namespace graphfuse::cuda {

// What the Plans of one executor share.
struct Card {
  cudaStream_t stream() const { return owned_stream.get(); }
  // Kernels set it when an index is outside its table.
  int* stray() const { return reinterpret_cast<int*>(stray_flag.get()); }

  int ordinal = 0;
  gpu::Device device;
  Precision precision = Precision::kF32;
  std::shared_ptr<CUstream_st> owned_stream;
  std::shared_ptr<CUevent_st> started, finished;
  Memory stray_flag;
  ConstantCache constants;
  ResultPool results;
  Memory arena;  // As large as the largest Plan needs.
  size_t arena_size = 0;
  double milliseconds = 0;
};

}  // namespace graphfuse::cuda
