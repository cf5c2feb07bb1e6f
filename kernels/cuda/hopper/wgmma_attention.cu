#include "graphfuse/kernels/cuda/hopper/wgmma.cuh"
#include "graphfuse/kernels/cuda/internal/tiled_attention.cuh"

namespace graphfuse::kernels::cuda {
namespace {

template <typename T, int kSize>
struct WgmmaProducts {
  using Tile = HeadTile<kSize>;

  __device__ static void BeforeBarrier() { PublishSharedWrites(); }

  __device__ static void Scores(uint32_t q, uint32_t k, float (&scores)[32]) {
    WgmmaBegin();
    GF_FOR (d, kSize / 16) {
      const int offset = Tile::Offset(0, 2 * d) / 16;
      Wgmma(T(), scores, Descriptor(q) + offset, Descriptor(k) + offset, d > 0);
    }
    WgmmaCommit();
    WgmmaWait<0>();
    Pin(scores);
  }

  __device__ static void Mix(const uint32_t (&weights)[4][4], uint32_t v,
                             float (&mixed)[Tile::kPanels][Tile::kPanelColumns / 2]) {
    GF_FOR (p, Tile::kPanels) Pin(mixed[p]);
    WgmmaBegin();
    GF_FOR (j, 4)
      GF_FOR (p, Tile::kPanels) Wgmma(T(), mixed[p], weights[j], Descriptor(v) + Tile::Offset(16 * j, 8 * p) / 16);
    WgmmaCommit();
    WgmmaWait<0>();
    GF_FOR (p, Tile::kPanels) Pin(mixed[p]);
  }
};

}  // namespace

absl::Status WgmmaAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream) {
  return LaunchTiledAttention<WgmmaProducts>(device, args, stream);
}

}  // namespace graphfuse::kernels::cuda
