#include "graphfuse/kernels/cuda/hopper/tiles.cuh"

namespace graphfuse::kernels::cuda {

absl::StatusOr<ProductLaunch> PrepareNormTiles(const Device& device, const FcParams& params, const FcDesign& design) {
  return PrepareAmong<kNormTiles, true>(device, params, design);
}

}  // namespace graphfuse::kernels::cuda
