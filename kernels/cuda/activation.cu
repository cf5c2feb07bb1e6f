#include "graphfuse/kernels/cuda/activation.h"

#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int kThreads = 128;

// A thread takes one vector of kRows rows, so that several loads are in flight and the bias is read once.
template <typename T, int kSize, int kRows, bool kGated>
__global__ __launch_bounds__(kThreads) void Activate(const ActivationArgs a) {
  using V = Vector<T, kSize>;
  LetNextKernelStart();
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x, vectors = static_cast<unsigned>(a.columns) / kSize;
  const int64_t column = thread % vectors * kSize, first = int64_t{thread / vectors} * kRows;
  const int64_t pitch = kGated ? 2 * a.columns : a.columns;
  const V bias = V::LoadIfAny(a.bias, column), gate_bias = V::LoadIfAny(kGated ? a.bias : nullptr, a.columns + column);
  WaitForInputs();
  if (first >= a.rows) return;
  V x[kRows], gate[kRows];
  GF_FOR (r, kRows) {
    const int64_t index = min(first + r, a.rows - 1) * pitch + column;
    x[r] = V::Load(a.x, index);
    if constexpr (kGated) gate[r] = V::Load(a.x, index + a.columns);
  }
  GF_FOR (r, kRows) {
    float y[kSize];
    GF_FOR (i, kSize) y[i] = x[r][i] + bias[i];
    WithActivation(a.activation, [&](auto activate) {
      GF_FOR (i, kSize) y[i] = activate(y[i]);
    });
    if constexpr (kGated)
      GF_FOR (i, kSize) y[i] *= gate[r][i] + gate_bias[i];
    if (a.skip != nullptr) {
      const V skip = V::Load(a.skip, static_cast<int>(first + r) % static_cast<int>(a.skip_rows) * a.columns + column);
      GF_FOR (i, kSize) y[i] += skip[i];
    }
    if (first + r < a.rows) V::Store(a.y, (first + r) * a.columns + column, y);
  }
}

template <bool kGated>
absl::Status LaunchActivate(const Device& device, ActivationArgs a, cudaStream_t stream) {
  GF_CUDA_RETURN_IF_ERROR(CheckFloat(a.element));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.rows, a.columns, a.skip_rows}));
  if (a.rows == 0 || a.columns == 0) return absl::OkStatus();
  GF_CUDA_RETURN_IF_ERROR(CheckPointers({a.x, a.y}, {a.bias, a.skip}));
  if (a.skip_rows == 0) a.skip_rows = a.rows;
  return VisitFloat(a.element, [&]<typename T>(T) {
    constexpr int kRows = kGated ? 2 : 4;
    const bool wide = a.columns % kWidest<T> == 0;
    const int64_t threads = CeilDiv(a.rows, kRows) * (wide ? a.columns / kWidest<T> : a.columns);
    GF_CUDA_RETURN_IF_ERROR(CheckSizes({threads}));
    return Launch(device, wide ? Activate<T, kWidest<T>, kRows, kGated> : Activate<T, 1, kRows, kGated>,
                  {dim3(CeilDiv(threads, kThreads)), kThreads}, stream, a);
  });
}

}  // namespace

absl::Status BiasActivation(const Device& device, const ActivationArgs& args, cudaStream_t stream) {
  return LaunchActivate<false>(device, args, stream);
}

absl::Status GatedActivation(const Device& device, const ActivationArgs& args, cudaStream_t stream) {
  return LaunchActivate<true>(device, args, stream);
}

}  // namespace graphfuse::kernels::cuda
