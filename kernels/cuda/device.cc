#include "graphfuse/kernels/cuda/device.h"

#include "absl/strings/str_cat.h"
#include "graphfuse/kernels/cuda/internal/library.h"

namespace graphfuse::kernels::cuda {

absl::StatusOr<Device> Device::Current() {
  int ordinal = 0, major = 0, minor = 0, multiprocessors = 0;
  cudaError_t error = cudaGetDevice(&ordinal);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal);
  if (error != cudaSuccess)
    return absl::UnimplementedError(absl::StrCat("there is no CUDA card to use: ", cudaGetErrorString(error)));
  const int capability = 10 * major + minor;
  if (capability < 75)
    return absl::UnimplementedError(absl::StrCat("the card is sm_", capability, ", and the kernels need sm_75"));
  return Device{capability, multiprocessors, std::make_shared<Library>()};
}

absl::Status ToStatus(cudaError_t error, std::string_view what) {
  if (error == cudaSuccess) return absl::OkStatus();
  return {error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat(std::string(what), ": CUDA: ", cudaGetErrorString(error))};
}

}  // namespace graphfuse::kernels::cuda
