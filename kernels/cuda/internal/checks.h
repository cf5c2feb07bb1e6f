// Checks of what callers pass.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "graphfuse/kernels/cuda/device.h"
#include "graphfuse/kernels/rounding.h"

#define GF_CUDA_RETURN_IF_ERROR(...) \
  if (absl::Status gf_cuda_status = (__VA_ARGS__); !gf_cuda_status.ok()) return gf_cuda_status

namespace graphfuse::kernels::cuda {

// With room for a kernel to round a size up to whole tiles in an int.
inline constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max() - (1 << 20);

inline bool AreAligned(std::initializer_list<const void*> pointers) {
  return std::ranges::all_of(pointers, [](const void* p) { return reinterpret_cast<uintptr_t>(p) % 16 == 0; });
}

inline absl::Status CheckSizes(std::initializer_list<int64_t> sizes) {
  if (std::min(sizes) < 0) return absl::InvalidArgumentError("a size is negative");
  if (std::max(sizes) > kMaxSize) return absl::UnimplementedError("the CUDA kernels take sizes up to about 2^31");
  return absl::OkStatus();
}

inline absl::Status CheckFloat(Element element) {
  return IsFloat(element) ? absl::OkStatus() : absl::InvalidArgumentError("the elements must be floats");
}

inline absl::Status CheckPointers(std::initializer_list<const void*> required,
                                  std::initializer_list<const void*> optional = {}) {
  if (std::ranges::count(required, nullptr) > 0) return absl::InvalidArgumentError("a required pointer is null");
  if (AreAligned(required) && AreAligned(optional)) return absl::OkStatus();
  return absl::InvalidArgumentError("a pointer is not aligned to 16 bytes");
}

}  // namespace graphfuse::kernels::cuda
