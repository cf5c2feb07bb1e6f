// A peer: the second launch of PaddlePaddle's fused op, as its design is described. One block takes a row, with scalar
// loads, in place on the product.
#include <cuda_fp16.h>

#include <cub/block/block_reduce.cuh>

namespace {

constexpr int kThreads = 256;

__global__ void BlockPerRow(half* y, const half* bias, const half* skip, const half* gamma, const half* beta,
                            int columns) {
  using Reduce = cub::BlockReduce<float2, kThreads>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float mean, scale;
  const size_t row = size_t{blockIdx.x} * columns;
  float2 sums = {0, 0};
  for (int j = threadIdx.x; j < columns; j += kThreads) {
    const float x = float(y[row + j]) + float(bias[j]) + float(skip[row + j]);
    y[row + j] = x;
    sums = {sums.x + x, sums.y + x * x};
  }
  sums = Reduce(storage).Reduce(sums, [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
  if (threadIdx.x == 0) {
    mean = sums.x / columns;
    scale = rsqrtf(sums.y / columns - mean * mean + 1e-5f);
  }
  __syncthreads();
  for (int j = threadIdx.x; j < columns; j += kThreads)
    y[row + j] = (float(y[row + j]) - mean) * scale * float(gamma[j]) + float(beta[j]);
}

}  // namespace

extern "C" const char* paddle_style(half* y, half* bias, half* skip, half* gamma, half* beta, int64_t rows,
                                    int64_t columns, cudaStream_t stream) {
  BlockPerRow<<<rows, kThreads, 0, stream>>>(y, bias, skip, gamma, beta, columns);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
