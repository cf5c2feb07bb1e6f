#include "graphfuse/kernels/cuda/internal/mma.cuh"
#include "graphfuse/kernels/cuda/internal/tiled_attention.cuh"

namespace graphfuse::kernels::cuda {
namespace {

template <typename T, int kSize>
struct MmaProducts {
  using Tile = HeadTile<kSize>;

  __device__ static void BeforeBarrier() {}

  __device__ static void Scores(uint32_t q, uint32_t k, float (&scores)[32]) {
    const int lane = threadIdx.x % 32;
    GF_FOR (i, 32) scores[i] = 0;
    GF_FOR (d, kSize / 16) {
      uint32_t queries[4], keys[4];
      LoadMatrices<false>(queries, q + Tile::Offset(threadIdx.x / 32 * 16 + lane % 16, 2 * d + lane / 16));
      GF_FOR (j, 4) {
        LoadMatrices<false>(keys, k + Tile::Offset(16 * j + lane / 16 * 8 + lane % 8, 2 * d + lane / 8 % 2));
        GF_FOR (h, 2) Mma<T>(&scores[8 * j + 4 * h], queries, keys[2 * h], keys[2 * h + 1]);
      }
    }
  }

  __device__ static void Mix(const uint32_t (&weights)[4][4], uint32_t v,
                             float (&mixed)[Tile::kPanels][Tile::kPanelColumns / 2]) {
    const int lane = threadIdx.x % 32;
    GF_FOR (j, 4)
      GF_FOR (d, kSize / 16) {
        uint32_t values[4];
        LoadMatrices<true>(values, v + Tile::Offset(16 * j + lane % 16, 2 * d + lane / 16));
        GF_FOR (h, 2) Mma<T>(&mixed[d / 4][d % 4 * 8 + 4 * h], weights[j], values[2 * h], values[2 * h + 1]);
      }
  }
};

}  // namespace

absl::Status MmaAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream) {
  return LaunchTiledAttention<MmaProducts>(device, args, stream);
}

}  // namespace graphfuse::kernels::cuda
