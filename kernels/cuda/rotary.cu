#include "graphfuse/kernels/cuda/rotary.h"

#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int kThreads = 256;

// A thread takes two vectors of a row that hold whole pairs between them.
template <typename T, int kSize>
__global__ __launch_bounds__(kThreads) void Rotate(const RotaryArgs a) {
  using V = Vector<T, kSize>;
  LetNextKernelStart();
  WaitForInputs();
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x, half_size = static_cast<unsigned>(a.size) / 2;
  const unsigned row = thread / (half_size / kSize), column = thread % (half_size / kSize) * kSize;
  const unsigned inner = a.inner, outer = a.outer, batch = row / inner / outer;
  if (batch >= a.batches) return;
  const int64_t angles = batch * a.batch_stride + row / inner % outer * a.outer_stride + row % inner * a.inner_stride;
  const bool adjacent = kSize == 1 && a.interleaved;
  const unsigned columns[2] = {adjacent ? 2 * column : column, adjacent ? 2 * column + 1 : column + half_size};
  V x[2], cos[2], sin[2];
  GF_FOR (h, 2) {
    x[h] = V::Load(a.x, row * a.size + columns[h]);
    cos[h] = V::Load(a.cos, angles * a.size + columns[h]);
    sin[h] = V::Load(a.sin, angles * a.size + columns[h]);
  }
  GF_FOR (h, 2) {
    float y[kSize];
    GF_FOR (i, kSize) {
      float turned = h == 0 ? -x[1][i] : x[0][i];
      if constexpr (kSize > 1) turned = !a.interleaved ? turned : i % 2 == 0 ? -x[h][i ^ 1] : x[h][i ^ 1];
      y[i] = x[h][i] * cos[h][i] + turned * sin[h][i];
    }
    V::Store(a.y, row * a.size + columns[h], y);
  }
}

}  // namespace

absl::Status RotaryEmbedding(const Device& device, const RotaryArgs& a, cudaStream_t stream) {
  GF_CUDA_RETURN_IF_ERROR(CheckFloat(a.element));
  GF_CUDA_RETURN_IF_ERROR(
      CheckSizes({a.batches, a.outer, a.inner, a.size, a.batch_stride, a.outer_stride, a.inner_stride}));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.batches * a.outer, a.inner * a.size}));
  if (a.size % 2 != 0) return absl::InvalidArgumentError("a rotary embedding needs rows of an even size");
  const int64_t pairs = a.batches * a.outer * (a.inner * a.size / 2);
  if (pairs == 0) return absl::OkStatus();
  GF_CUDA_RETURN_IF_ERROR(CheckPointers({a.x, a.cos, a.sin, a.y}));
  return VisitFloat(a.element, [&]<typename T>(T) {
    const bool wide = a.size / 2 % kWidest<T> == 0;
    const int64_t threads = wide ? pairs / kWidest<T> : pairs;
    GF_CUDA_RETURN_IF_ERROR(CheckSizes({threads}));
    return Launch(device, wide ? Rotate<T, kWidest<T>> : Rotate<T, 1>, {dim3(CeilDiv(threads, kThreads)), kThreads},
                  stream, a);
  });
}

}  // namespace graphfuse::kernels::cuda
