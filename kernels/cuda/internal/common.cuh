// Launching, and the small pieces of device code that all kernels use.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <type_traits>

#include "graphfuse/kernels/cuda/internal/checks.h"

// An unrolled loop, which keeps the arrays that it indexes in registers.
#define GF_FOR(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

namespace graphfuse::kernels::cuda {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLog2E = 1.44269504f;

// From sm_90 on, a kernel starts while those before it still run. Until WaitForInputs it may read only constants, and
// write nothing. Every kernel calls both.
__device__ inline void LetNextKernelStart() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
__device__ inline void WaitForInputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Allowed before WaitForInputs, since all writes pass through L2.
__device__ inline void PrefetchToL2(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

__device__ inline uint32_t SharedAddress(const void* pointer) { return __cvta_generic_to_shared(pointer); }

struct Grid {
  dim3 blocks, threads;
  int shared_bytes = 0;
  int cluster = 1;  // Blocks along x.
};

struct LaunchConfig : cudaLaunchConfig_t {
  LaunchConfig(const Device& device, const Grid& grid, cudaStream_t stream)
      : cudaLaunchConfig_t{grid.blocks, grid.threads, static_cast<size_t>(grid.shared_bytes), stream, list, 0} {
    if (device.capability >= 90) {
      list[numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      list[numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
      list[numAttrs].id = cudaLaunchAttributeClusterDimension;
      list[numAttrs++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
    }
  }
  LaunchConfig(const LaunchConfig&) = delete;

  cudaLaunchAttribute list[2] = {};
};

template <typename... Params, typename... Args>
absl::Status Launch(const Device& device, void (*kernel)(Params...), const Grid& grid, cudaStream_t stream,
                    const Args&... args) {
  const LaunchConfig config(device, grid, stream);
  return ToStatus(cudaLaunchKernelEx(&config, kernel, args...), "launch");
}

template <typename... Params>
absl::Status AllowSharedBytes(void (*kernel)(Params...), int bytes) {
  return ToStatus(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes), "shared memory");
}

// Allows a kernel its grid's cluster, and says how many of those fit on the card at once.
template <typename... Params>
absl::StatusOr<int> ResidentClusters(const Device& device, void (*kernel)(Params...), const Grid& grid) {
  int count = 0;
  cudaError_t error = cudaSuccess;
  if (grid.cluster > 1) {
    const LaunchConfig config(device, grid, nullptr);
    error = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    if (error == cudaSuccess) error = cudaOccupancyMaxActiveClusters(&count, kernel, &config);
  } else {
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, grid.threads.x, grid.shared_bytes);
    count *= device.multiprocessors;
  }
  GF_CUDA_RETURN_IF_ERROR(ToStatus(error, "occupancy"));
  if (count == 0) return absl::UnimplementedError("the kernel does not fit on this card");
  return count;
}

// Call `visit(T())` with the type of the elements.
template <typename Visit>
auto VisitHalf(Element element, Visit visit) {
  return element == Element::kF16 ? visit(half()) : visit(nv_bfloat16());
}
template <typename Visit>
auto VisitFloat(Element element, Visit visit) {
  return element == Element::kF32 ? visit(float()) : VisitHalf(element, visit);
}

// Two halves in a register.
template <typename T>
__device__ uint32_t Pack(float low, float high) {
  if constexpr (std::is_same_v<T, half>) {
    const half2 pair = __floats2half2_rn(low, high);
    return reinterpret_cast<const uint32_t&>(pair);
  } else {
    const nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    return reinterpret_cast<const uint32_t&>(pair);
  }
}
template <typename T>
__device__ float2 Unpack(uint32_t pair) {
  if constexpr (std::is_same_v<T, half>) {
    return __half22float2(reinterpret_cast<const half2&>(pair));
  } else {
    return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000)};
  }
}

// The most elements that one access moves.
template <typename T>
constexpr int kWidest = 16 / sizeof(T);

// kSize neighbouring elements, moved by one access. Indices count elements.
template <typename T, int kSize>
struct Vector {
  static constexpr int kBytes = sizeof(T) * kSize;
  using Bits = std::conditional_t<kBytes == 16, uint4, std::conditional_t<kBytes == 8, uint2, T>>;
  static_assert(sizeof(Bits) == kBytes);

  __device__ static Vector Load(const void* base, int64_t index) {
    return {*reinterpret_cast<const Bits*>(static_cast<const T*>(base) + index)};
  }
  // Zeros if `base` is null.
  __device__ static Vector LoadIfAny(const void* base, int64_t index) {
    return base != nullptr ? Load(base, index) : Vector{};
  }
  __device__ static Vector LoadOrOnes(const void* base, int64_t index) {
    float ones[kSize];
    GF_FOR (i, kSize) ones[i] = 1;
    return base != nullptr ? Load(base, index) : Of(ones);
  }
  __device__ static Vector Of(const float (&values)[kSize]) {
    Bits packed;
    if constexpr (sizeof(T) == 2 && kSize > 1) {
      GF_FOR (i, kSize / 2) reinterpret_cast<uint32_t*>(&packed)[i] = Pack<T>(values[2 * i], values[2 * i + 1]);
    } else {
      GF_FOR (i, kSize) reinterpret_cast<T*>(&packed)[i] = values[i];
    }
    return {packed};
  }
  __device__ static void Store(void* base, int64_t index, const float (&values)[kSize]) {
    *reinterpret_cast<Bits*>(static_cast<T*>(base) + index) = Of(values).bits;
  }
  __device__ float operator[](int i) const { return reinterpret_cast<const T*>(&bits)[i]; }

  Bits bits;
};

// Over each group of kLanes lanes. The whole warp calls them.
template <int kLanes>
__device__ float LaneSum(float value) {
#pragma unroll
  for (int step = kLanes / 2; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}
template <int kLanes>
__device__ float LaneMax(float value) {
#pragma unroll
  for (int step = kLanes / 2; step > 0; step /= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, step));
  return value;
}

__device__ inline float Exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline float Exp(float x) { return Exp2(x * kLog2E); }

// Keeps NaN.
__device__ inline float Relu(float x) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));
  return x;
#else
  return x < 0 ? 0 : x;
#endif
}

// relu(x) - |x| * Phi(-|x|), with log2(Phi) as a polynomial. Within 3e-7 of the form with erf, in ten instructions.
__device__ inline float Gelu(float x) {
  const float z = fminf(fabsf(x), 6.f);
  float p = 2.76875426e-05f;
  p = fmaf(p, z, -0.000720653525f);
  p = fmaf(p, z, 0.00791671878f);
  p = fmaf(p, z, -0.053151491f);
  p = fmaf(p, z, -0.458969679f);
  p = fmaf(p, z, -1.15113671f);
  p = fmaf(p, z, -0.999999353f);
  return fmaf(-z, Exp2(p), Relu(x));
}

// Calls `apply` with the activation as a function, so that the choice stays out of its loops. Not at all for kNone.
template <typename Apply>
__device__ void WithActivation(Activation activation, Apply apply) {
  if (activation == Activation::kNone) return;
  if (activation == Activation::kRelu) return apply([](float x) { return Relu(x); });
  if (activation == Activation::kGelu) return apply([](float x) { return Gelu(x); });
  // Both others are x * sigmoid(a * x + b * x^3).
  const bool silu = activation == Activation::kSilu;
  const float a = silu ? -1.f : -1.59576912f, b = silu ? 0.f : -0.0713548163f;
  apply([=](float x) { return __fdividef(x, 1 + Exp(x * fmaf(b * x, x, a))); });
}

// For kernels that learn the type at run time.
template <typename Number>
__device__ Number LoadAs(const void* base, Element element, int64_t index) {
  switch (element) {
    case Element::kF32: return static_cast<const float*>(base)[index];
    case Element::kF16: return static_cast<float>(static_cast<const half*>(base)[index]);
    case Element::kBF16: return static_cast<float>(static_cast<const nv_bfloat16*>(base)[index]);
    case Element::kBool: return static_cast<const uint8_t*>(base)[index] != 0;
    case Element::kI32: return static_cast<const int32_t*>(base)[index];
    default: return static_cast<const int64_t*>(base)[index];
  }
}
template <typename Number>
__device__ void StoreAs(void* base, Element element, int64_t index, Number value) {
  switch (element) {
    case Element::kF32: static_cast<float*>(base)[index] = value; break;
    case Element::kF16: static_cast<half*>(base)[index] = static_cast<float>(value); break;
    case Element::kBF16: static_cast<nv_bfloat16*>(base)[index] = static_cast<float>(value); break;
    case Element::kBool: static_cast<uint8_t*>(base)[index] = value != 0; break;
    case Element::kI32: static_cast<int32_t*>(base)[index] = value; break;
    default: static_cast<int64_t*>(base)[index] = value;
  }
}

}  // namespace graphfuse::kernels::cuda
