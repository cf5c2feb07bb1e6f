// What all CUDA kernels share. Their pointers are to device memory, and are aligned to 16 bytes unless a kernel says
// otherwise. A kernel is put on the caller's stream, and neither allocates nor waits, so it can be captured in a graph.
//
// Operands that are called constant may be read while the kernel before is still running: the work that writes them
// must be complete before the call.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace graphfuse::kernels::cuda {

// The fused kernels take the floats. They always compute in float32.
enum class Element : uint8_t { kF32, kF16, kBF16, kBool, kI32, kI64 };

constexpr bool IsFloat(Element element) { return element <= Element::kBF16; }
constexpr bool IsHalf(Element element) { return element == Element::kF16 || element == Element::kBF16; }
constexpr int SizeOf(Element element) {
  return element == Element::kI64 ? 8 : IsHalf(element) ? 2 : element == Element::kBool ? 1 : 4;
}

// kGelu is the form with erf.
enum class Activation : uint8_t { kNone, kRelu, kGelu, kGeluTanh, kSilu };

class Library;

// The facts that choose among kernels. Copies share one cuBLASLt handle, which is loaded when first needed.
struct Device {
  // The calling thread's current card. Unimplemented, with the cause, if there is no driver or no card to use.
  static absl::StatusOr<Device> Current();

  bool is_hopper() const { return capability == 90; }

  int capability = 0;  // 90 for sm_90. Lowering it chooses the kernels of an older card.
  int multiprocessors = 0;
  std::shared_ptr<Library> library;
};

// ResourceExhausted for a lack of memory, and Internal for any other error.
absl::Status ToStatus(cudaError_t error, std::string_view what);

}  // namespace graphfuse::kernels::cuda
