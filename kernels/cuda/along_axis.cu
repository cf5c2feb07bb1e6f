#include "graphfuse/kernels/cuda/along_axis.h"

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int kWarps = 8;

// A warp takes one line of `length` elements.
template <typename Number>
__global__ __launch_bounds__(32 * kWarps) void AlongAxisKernel(const AxisArgs a, Number lowest, Number highest) {
  using Reduce = cub::WarpReduce<Number>;
  using Scan = cub::WarpScan<Number>;
  __shared__ typename Reduce::TempStorage for_reduce[kWarps];
  __shared__ typename Scan::TempStorage for_scan[kWarps];
  LetNextKernelStart();
  WaitForInputs();
  const int64_t line = int64_t{blockIdx.x} * kWarps + threadIdx.y;
  if (line >= a.outer * a.inner) return;
  const int64_t first = line / a.inner * a.length * a.inner + line % a.inner;
  const auto x = [&](int i) { return LoadAs<Number>(a.x, a.x_element, first + i * a.inner); };
  const auto reduce = [&](Number total, auto combine, auto term) {
#pragma unroll 4
    for (int i = threadIdx.x; i < a.length; i += 32) total = combine(total, term(i));
    return __shfl_sync(~0u, Reduce(for_reduce[threadIdx.y]).Reduce(total, combine), 0);
  };
  const auto add = [](Number p, Number q) { return p + q; };
  const auto larger = [](Number p, Number q) { return p > q || p != p ? p : q; };
  const auto smaller = [](Number p, Number q) { return p < q || p != p ? p : q; };

  if (a.op == AxisOp::kCumulativeSum) {
    Number before = 0;
    for (int i = threadIdx.x; i - threadIdx.x < a.length; i += 32) {
      Number sum, total;
      Scan(for_scan[threadIdx.y]).InclusiveSum(i < a.length ? x(i) : 0, sum, total);
      if (i < a.length) StoreAs(a.y, a.y_element, first + i * a.inner, before + sum);
      before += total;
    }
  } else if (a.op == AxisOp::kSoftmax) {
    if constexpr (std::is_same_v<Number, float>) {
      const float peak = reduce(lowest, larger, x), total = reduce(0, add, [&](int i) { return Exp(x(i) - peak); });
      for (int i = threadIdx.x; i < a.length; i += 32)
        StoreAs(a.y, a.y_element, first + i * a.inner, Exp(x(i) - peak) / total);
    }
  } else {
    const Number result = a.op == AxisOp::kMax   ? reduce(lowest, larger, x)
                          : a.op == AxisOp::kMin ? reduce(highest, smaller, x)
                                                 : reduce(0, add, x);
    if (threadIdx.x == 0) StoreAs(a.y, a.y_element, line, a.op == AxisOp::kMean ? result / a.length : result);
  }
}

}  // namespace

absl::Status AlongAxis(const Device& device, const AxisArgs& a, cudaStream_t stream) {
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.outer, a.length, a.inner}));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.outer * a.inner}));
  if (a.op == AxisOp::kMean || a.op == AxisOp::kSoftmax) GF_CUDA_RETURN_IF_ERROR(CheckFloat(a.x_element));
  if (a.outer * a.inner == 0) return absl::OkStatus();
  const Grid grid{dim3(CeilDiv(a.outer * a.inner, kWarps)), dim3(32, kWarps)};
  if (IsFloat(a.x_element)) return Launch(device, AlongAxisKernel<float>, grid, stream, a, -kInfinity, kInfinity);
  using Limits = std::numeric_limits<int64_t>;
  return Launch(device, AlongAxisKernel<int64_t>, grid, stream, a, Limits::min(), Limits::max());
}

}  // namespace graphfuse::kernels::cuda
