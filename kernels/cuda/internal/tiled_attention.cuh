// Attention on tensor cores. Each of a block's four warps owns 16 queries, and tiles of keys and values stream through
// shared memory. `Products` supplies the two matrix products, with accumulators laid out as Mma has them:
//   Scores(q, k, float (&scores)[32]), from the addresses of two tiles;
//   Mix(const uint32_t (&weights)[4][4], v, float (&mixed)[panels][columns / 2]);
//   BeforeBarrier(), for each thread that has filled a tile.
#pragma once

#include "graphfuse/kernels/cuda/internal/attention_rows.cuh"

namespace graphfuse::kernels::cuda {

// 64 rows of kSize halves, as panels of 64 columns. Within each 8 rows the 16-byte vectors are swizzled.
template <int kSize>
struct HeadTile {
  static constexpr int kPanels = (kSize + 63) / 64, kPanelColumns = kSize / kPanels, kPanelBytes = 64 * 128;
  static constexpr int kBytes = kPanels * kPanelBytes, kVectors = kSize / 8;

  __device__ static int Offset(int row, int vector) {
    return vector / 8 * kPanelBytes + row * 128 + (vector % 8 ^ row % 8) * 16;
  }
};

// This thread's share of the copying of a matrix's rows into tiles.
template <typename T, int kSize>
class RowReader {
 public:
  __device__ RowReader(const T* matrix, int64_t pitch, int rows, int size)
      : next_(matrix + Row() * pitch + Column() * 8), left_(Column() * 8 < size ? rows - Row() : 0) {}

  // Starts to fill `tile` with the next rows, and beyond the matrix with zeros. A copy of no bytes reads nothing.
  __device__ void Fetch(uint32_t tile, int64_t pitch) {
#if __CUDA_ARCH__ >= 800
    constexpr int kStep = 128 / Tile::kVectors;
    GF_FOR (i, 64 / kStep) {
      asm volatile(
          "cp.async.cg.shared.global [%0],[%1],16,%2;" ::"r"(tile + Tile::Offset(Row(), Column()) + i * kStep * 128),
          "l"(next_), "r"(i * kStep < left_ ? 16 : 0)
          : "memory");
      next_ += kStep * pitch;
    }
    left_ -= 64;
#endif
  }

 private:
  using Tile = HeadTile<kSize>;

  __device__ static int Row() { return threadIdx.x / Tile::kVectors; }
  __device__ static int Column() { return threadIdx.x % Tile::kVectors; }

  const T* next_;
  int left_;
};

// Scales and masks a lane's scores, into base 2. `key_bias` holds what is added to all queries' scores of each key.
__device__ inline void MaskScores(const AttentionArgs& a, const AttentionBlock& block, bool by_key,
                                  const float* key_bias, int query, int first_key, float (&scores)[32]) {
  const int quad = threadIdx.x % 4;
  const auto query_of = [&](int i) { return query + i / 2 % 2 * 8; };
  const auto key_of = [&](int i) { return first_key + i / 4 * 8 + quad * 2 + i % 2; };
  float scale = a.scale * kLog2E;
  if (a.mask.data != nullptr && !by_key) {
    const auto apply = [&](Element element) {
      GF_FOR (i, 32) scores[i] = InBaseTwo(block.Masked(a.mask, element, query_of(i), key_of(i), scores[i] * a.scale));
    };
    switch (a.mask.element) {
      case Element::kF32: apply(Element::kF32); break;
      case Element::kF16: apply(Element::kF16); break;
      case Element::kBF16: apply(Element::kBF16); break;
      default: apply(Element::kBool);
    }
    scale = 1;
  }
  GF_FOR (j, 8) {
    const float2 bias = reinterpret_cast<const float2*>(key_bias)[4 * j + quad];
    GF_FOR (i, 4) scores[4 * j + i] = scores[4 * j + i] * scale + (i % 2 == 0 ? bias.x : bias.y);
  }
  if (a.causal && first_key + kAttentionTile - 1 > block.LastKey(block.first_query)) {
    GF_FOR (i, 32)
      if (key_of(i) > block.LastKey(query_of(i))) scores[i] = -kInfinity;
  }
}

template <typename T, int kSize, typename Products>
__global__ __launch_bounds__(128,
                             kSize <= 64 ? 4 : 2) void TiledAttentionKernel(const __grid_constant__ AttentionArgs a) {
#if __CUDA_ARCH__ >= 800
  using Tile = HeadTile<kSize>;
  using Reader = RowReader<T, kSize>;
  constexpr int kTile = kAttentionTile, kBiasSteps = 16;
  extern __shared__ char attention_shared[];
  __shared__ __align__(8) float key_bias[kBiasSteps * kTile];
  LetNextKernelStart();
  // q, then k and v twice.
  const uint32_t q_tile = (SharedAddress(attention_shared) + 1023) & ~1023u;
  const auto k_tile = [&](unsigned step) { return q_tile + (1 + step % 2 * 2) * Tile::kBytes; };
  const AttentionBlock block(a);
  const int steps = (block.end_key + kTile - 1) / kTile, size = a.size, first_query = block.first_query;
  const int warp_row = threadIdx.x / 32 * 16, row = warp_row + threadIdx.x % 32 / 4;
  const bool by_key = a.mask.data != nullptr && !a.mask.fills && (a.mask.strides.token == 0 || block.queries == 1);
  Reader q(block.HeadOf<T>(a.q, a.q_strides, block.head) + first_query * a.q_strides.token, a.q_strides.token,
           block.queries - first_query, size);
  Reader k(block.HeadOf<T>(a.k, a.k_strides, block.key_head), a.k_strides.token, block.keys, size);
  Reader v(block.HeadOf<T>(a.v, a.v_strides, block.key_head), a.v_strides.token, block.keys, size);
  const auto fetch = [&](int step) {
    if (step < steps) k.Fetch(k_tile(step), a.k_strides.token), v.Fetch(k_tile(step) + Tile::kBytes, a.v_strides.token);
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
  WaitForInputs();
  q.Fetch(q_tile, a.q_strides.token);
  fetch(0), fetch(1);

  RunningSoftmax<4> softmax[2];
  float mixed[Tile::kPanels][Tile::kPanelColumns / 2] = {};
  for (int step = 0; step < steps; ++step) {
    if (step % kBiasSteps == 0) {
      if (step > 0) __syncthreads();
      for (int i = threadIdx.x; i < min(kBiasSteps, steps - step) * kTile; i += 128) {
        const int key = step * kTile + i;
        key_bias[i] = key >= block.keys ? -kInfinity
                      : by_key          ? InBaseTwo(block.Masked(a.mask, a.mask.element, 0, key, 0))
                                        : 0;
      }
    }
    if (step == 0) {
      asm volatile("cp.async.wait_group 1;" ::: "memory");
    } else {
      asm volatile("cp.async.wait_group 0;" ::: "memory");
    }
    Products::BeforeBarrier();
    __syncthreads();
    if (step > 0) fetch(step + 1);

    float scores[32];
    Products::Scores(q_tile, k_tile(step), scores);
    MaskScores(a, block, by_key, key_bias + step % kBiasSteps * kTile, first_query + row, step * kTile, scores);
    float factors[2];
    GF_FOR (h, 2) factors[h] = softmax[h].Step<16>([&](int i) -> float& { return scores[i / 2 * 4 + 2 * h + i % 2]; });
    // After the first steps a row's peak seldom moves.
    if (step > 0 && __any_sync(~0u, factors[0] != 1 || factors[1] != 1)) {
      GF_FOR (p, Tile::kPanels)
        GF_FOR (i, Tile::kPanelColumns / 2) mixed[p][i] *= factors[i / 2 % 2];
    }
    uint32_t weights[4][4];
    GF_FOR (i, 16) weights[i / 4][i % 4] = Pack<T>(scores[2 * i], scores[2 * i + 1]);
    Products::Mix(weights, k_tile(step) + Tile::kBytes, mixed);
  }

  // The results pass through the warp's rows of q's tile, to leave as whole vectors.
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  __syncthreads();
  char* const staged = attention_shared + (q_tile - SharedAddress(attention_shared));
  GF_FOR (h, 2) {
    const auto finish = softmax[h].Finish(a.zeros_for_nan);
    GF_FOR (j, Tile::kVectors) {
      const float* pair = &mixed[j / 8][j % 8 * 4 + 2 * h];
      reinterpret_cast<uint32_t*>(staged + Tile::Offset(row + 8 * h, j))[threadIdx.x % 4] =
          Pack<T>(finish(pair[0]), finish(pair[1]));
    }
  }
  __syncwarp();
  T* y = block.HeadOf<T>(a.y, a.y_strides, block.head);
  GF_FOR (i, Tile::kVectors / 2) {
    const int vector = threadIdx.x % Tile::kVectors,
              from = warp_row + threadIdx.x % 32 / Tile::kVectors + i * (32 / Tile::kVectors);
    if (const int query = first_query + from; query < block.queries && vector * 8 < size)
      reinterpret_cast<uint4*>(y + query * a.y_strides.token)[vector] =
          *reinterpret_cast<uint4*>(staged + Tile::Offset(from, vector));
  }
#endif
}

template <template <typename, int> class Products>
absl::Status LaunchTiledAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream) {
  const auto launch = [&]<typename T, int kSize>(T, HeadTile<kSize>) {
    const auto kernel = TiledAttentionKernel<T, kSize, Products<T, kSize>>;
    const Grid grid{AttentionBlock::CountFor(args), 128, 5 * HeadTile<kSize>::kBytes + 1024};
    GF_CUDA_RETURN_IF_ERROR(AllowSharedBytes(kernel, grid.shared_bytes));
    return Launch(device, kernel, grid, stream, args);
  };
  return VisitHalf(args.element, [&](auto t) {
    return args.size <= 32   ? launch(t, HeadTile<32>())
           : args.size <= 64 ? launch(t, HeadTile<64>())
                             : launch(t, HeadTile<128>());
  });
}

}  // namespace graphfuse::kernels::cuda
