#include "graphfuse/kernels/cuda/device.h"

#include "absl/strings/str_cat.h"
#include "graphfuse/kernels/cuda/internal/library.h"

namespace graphfuse::kernels::cuda {
namespace {

__global__ void Probe() {}

}  // namespace

absl::StatusOr<Device> Device::Current() {
  cudaFuncAttributes compiled{};
  int ordinal = 0, major = 0, minor = 0, multiprocessors = 0;
  cudaError_t error = cudaGetDevice(&ordinal);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal);
  if (error == cudaSuccess) error = cudaFuncGetAttributes(&compiled, Probe);
  if (error != cudaSuccess)
    return absl::UnimplementedError(absl::StrCat("there is no CUDA card to use: ", cudaGetErrorString(error)));
  // Code that was compiled for an older card lacks what the launches for this one rely on.
  const int capability = compiled.ptxVersion < 90 ? compiled.ptxVersion : 10 * major + minor;
  return Device{capability, multiprocessors, std::make_shared<Library>()};
}

absl::Status ToStatus(cudaError_t error, std::string_view what) {
  if (error == cudaSuccess) return absl::OkStatus();
  return {error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat(std::string(what), ": CUDA: ", cudaGetErrorString(error))};
}

}  // namespace graphfuse::kernels::cuda
