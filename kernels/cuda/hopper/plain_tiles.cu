#include "graphfuse/kernels/cuda/hopper/tiles.cuh"

namespace graphfuse::kernels::cuda {

absl::StatusOr<ProductLaunch> PreparePlainTiles(const Device& device, const FcParams& params, const FcDesign& design) {
  return PrepareAmong<kPlainTiles, false>(device, params, design);
}

}  // namespace graphfuse::kernels::cuda
