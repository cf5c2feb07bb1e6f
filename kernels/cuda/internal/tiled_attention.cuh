// Attention on tensor cores. Each of a block's warps owns 16 queries, and tiles of keys and values stream through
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

  __device__ static int Offset(int row, int vector) { return vector / 8 * kPanelBytes + row * 128 + (vector % 8 ^ row % 8) * 16; }

  // Starts to fill the tile from `rows` rows of `size`, and the rest of it with zeros. kThreads threads share the work.
  template <int kThreads, typename T>
  __device__ static void Fetch(uint32_t tile, const T* from, int64_t pitch, int rows, int size) {
#if __CUDA_ARCH__ >= 800
    constexpr int kStep = kThreads / kVectors;
    const int vector = threadIdx.x % kVectors, first = threadIdx.x % kThreads / kVectors;
    if (vector * 8 >= size) rows = 0;
    from += first * pitch + vector * 8;
    // Nothing is read for a size of 0, so the address may be beyond the matrix.
    GF_UNROLL(i, 64 / kStep)
    asm volatile("cp.async.cg.shared.global [%0],[%1],16,%2;" ::"r"(tile + Offset(first, vector) + i * kStep * 128),
                 "l"(from + i * kStep * pitch), "r"(first + i * kStep < rows ? 16 : 0) : "memory");
#endif
  }
};

// An element of a mask as it is stored. Unlike a float, it can be asked for long before it is needed.
struct MaskBits {
  __device__ static MaskBits Load(const AttentionMask& m, int64_t index) {
    uint32_t bits = 0;
    const int size = SizeOf(m.element);
    asm volatile("{.reg .pred a,b,c; setp.eq.s32 a,%2,1; setp.eq.s32 b,%2,2; setp.eq.s32 c,%2,4;"
                 "@a ld.global.u8 %0,[%1]; @b ld.global.u16 %0,[%1]; @c ld.global.u32 %0,[%1];}"
                 : "+r"(bits) : "l"(static_cast<const char*>(m.data) + index * size), "r"(size) : "memory");
    return {bits};
  }
  // For a bool, only whether it is 0.
  __device__ float As(Element element) const {
    return element == Element::kF32 ? __uint_as_float(bits) : element == Element::kF16 ? Unpack<half>(bits).x
           : element == Element::kBF16 ? Unpack<nv_bfloat16>(bits).x : bits;
  }

  uint32_t bits;
};

// Scales and masks a lane's scores, into base 2. `key_bias` holds what is added to all queries' scores of each key.
__device__ inline void MaskScores(const AttentionArgs& a, const AttentionBlock& block, bool by_key, const float* key_bias,
                                  int query, int first_key, float (&scores)[32]) {
  const int quad = threadIdx.x % 4;
  const auto query_of = [&](int i) { return query + i / 2 % 2 * 8; };
  const auto key_of = [&](int i) { return first_key + i / 4 * 8 + quad * 2 + i % 2; };
  float scale = a.scale * kLog2E;
  if (a.mask.data != nullptr && !by_key) {
    const auto apply = [&](Element element) {
      GF_UNROLL(i, 32) scores[i] = InBaseTwo(block.Masked(a.mask, element, query_of(i), key_of(i), scores[i] * a.scale));
    };
    switch (a.mask.element) {
      case Element::kF32: apply(Element::kF32); break;
      case Element::kF16: apply(Element::kF16); break;
      case Element::kBF16: apply(Element::kBF16); break;
      default: apply(Element::kBool);
    }
    scale = 1;
  }
  GF_UNROLL(j, 8) {
    const float2 bias = reinterpret_cast<const float2*>(key_bias)[4 * j + quad];
    GF_UNROLL(i, 4) scores[4 * j + i] = scores[4 * j + i] * scale + (i % 2 == 0 ? bias.x : bias.y);
  }
  if (a.causal && first_key + kAttentionTile - 1 > block.LastKey(block.first_query)) {
    GF_UNROLL(i, 32) if (key_of(i) > block.LastKey(query_of(i))) scores[i] = -kInfinity;
  }
}

// Each of kGroups warpgroups has a tile of queries.
template <typename T, int kSize, int kGroups, typename Products>
__global__ __launch_bounds__(128 * kGroups, (kSize <= 64 ? 4 : 2) / kGroups) void TiledAttentionKernel(const __grid_constant__ AttentionArgs a) {
#if __CUDA_ARCH__ >= 800
  using Tile = HeadTile<kSize>;
  constexpr int kTile = kAttentionTile;
  extern __shared__ char attention_shared[];
  __shared__ __align__(8) float key_bias[2][kTile];
  LetNextKernelStart();
  // k and v twice, then q.
  const uint32_t tiles = (SharedAddress(attention_shared) + 1023) & ~1023u;
  const int group = kGroups == 1 ? 0 : __shfl_sync(~0u, threadIdx.x / 128, 0);
  const uint32_t q_tile = tiles + (4 + group) * Tile::kBytes;
  const auto k_tile = [&](int step) { return tiles + step % 2 * 2 * Tile::kBytes; };
  const AttentionBlock block(a, kGroups * kTile);
  const int first_query = block.first_query + group * kTile;
  const T *k = block.HeadOf<T>(a.k, a.k_strides, block.key_head), *v = block.HeadOf<T>(a.v, a.v_strides, block.key_head);
  const int steps = (block.end_key + kTile - 1) / kTile, size = a.size;
  const int warp_row = threadIdx.x % 128 / 32 * 16, row = warp_row + threadIdx.x % 32 / 4;
  const bool by_key = a.mask.data != nullptr && !a.mask.fills && (a.mask.strides.token == 0 || block.queries == 1);
  // Returns what the mask holds for this thread's key of the step.
  const auto fetch = [&](int step) {
    const int first = step * kTile;
    if (step < steps) {
      Tile::template Fetch<128 * kGroups>(k_tile(step), k + first * a.k_strides.token, a.k_strides.token, block.keys - first, size);
      Tile::template Fetch<128 * kGroups>(k_tile(step) + Tile::kBytes, v + first * a.v_strides.token, a.v_strides.token, block.keys - first, size);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
    return by_key && step < steps && threadIdx.x < kTile ? MaskBits::Load(a.mask, block.MaskIndex(a.mask, 0, first + threadIdx.x)) : MaskBits();
  };
  WaitForInputs();
  Tile::template Fetch<128>(q_tile, block.HeadOf<T>(a.q, a.q_strides, block.head) + first_query * a.q_strides.token, a.q_strides.token,
              block.queries - first_query, size);
  MaskBits held = fetch(0);
  const MaskBits second = fetch(1);

  RunningSoftmax<4> softmax[2];
  float mixed[Tile::kPanels][Tile::kPanelColumns / 2] = {};
  for (int step = 0; step < steps; ++step) {
    if (threadIdx.x < kTile) {
      const bool beyond = step * kTile + threadIdx.x >= block.keys;
      key_bias[step % 2][threadIdx.x] = beyond ? -kInfinity : by_key ? InBaseTwo(block.Masked(a.mask, a.mask.element, held.As(a.mask.element), 0)) : 0;
    }
    if (step == 0) {
      asm volatile("cp.async.wait_group 1;" ::: "memory");
    } else {
      asm volatile("cp.async.wait_group 0;" ::: "memory");
    }
    Products::BeforeBarrier();
    __syncthreads();
    held = step == 0 ? second : fetch(step + 1);

    float scores[32];
    Products::Scores(q_tile, k_tile(step), scores);
    MaskScores(a, block, by_key, key_bias[step % 2], first_query + row, step * kTile, scores);
    float factors[2];
    GF_UNROLL(h, 2) factors[h] = softmax[h].Step<16>([&](int i) -> float& { return scores[i / 2 * 4 + 2 * h + i % 2]; });
    // After the first steps a row's peak seldom moves.
    if (step > 0 && __any_sync(~0u, factors[0] != 1 || factors[1] != 1)) {
      GF_UNROLL(p, Tile::kPanels) GF_UNROLL(i, Tile::kPanelColumns / 2) mixed[p][i] *= factors[i / 2 % 2];
    }
    uint32_t weights[4][4];
    GF_UNROLL(i, 16) weights[i / 4][i % 4] = Pack<T>(scores[2 * i], scores[2 * i + 1]);
    Products::Mix(weights, k_tile(step) + Tile::kBytes, mixed);
  }

  // The results pass through the warp's rows of q's tile, to leave as whole vectors.
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  __syncthreads();
  char* const staged = attention_shared + (q_tile - SharedAddress(attention_shared));
  GF_UNROLL(h, 2) {
    const auto finish = softmax[h].Finish(a.zeros_for_nan);
    GF_UNROLL(j, Tile::kVectors) {
      const float* pair = &mixed[j / 8][j % 8 * 4 + 2 * h];
      reinterpret_cast<uint32_t*>(staged + Tile::Offset(row + 8 * h, j))[threadIdx.x % 4] = Pack<T>(finish(pair[0]), finish(pair[1]));
    }
  }
  __syncwarp();
  T* y = block.HeadOf<T>(a.y, a.y_strides, block.head);
  GF_UNROLL(i, Tile::kVectors / 2) {
    const int vector = threadIdx.x % Tile::kVectors, from = warp_row + threadIdx.x % 32 / Tile::kVectors + i * (32 / Tile::kVectors);
    if (const int query = first_query + from; query < block.queries && vector * 8 < size)
      reinterpret_cast<uint4*>(y + query * a.y_strides.token)[vector] = *reinterpret_cast<uint4*>(staged + Tile::Offset(from, vector));
  }
#endif
}

template <template <typename, int> class Products>
absl::Status LaunchTiledAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream) {
  const auto launch = [&]<typename T, int kSize>(T, HeadTile<kSize>) {
    // Two tiles of queries halve the traffic from L2, once there are blocks enough to fill the card.
    const int groups = args.queries > kAttentionTile && AttentionBlock::CountFor(args, 2 * kAttentionTile) >= device.multiprocessors ? 2 : 1;
    const auto kernel = groups == 2 ? TiledAttentionKernel<T, kSize, 2, Products<T, kSize>> : TiledAttentionKernel<T, kSize, 1, Products<T, kSize>>;
    const Grid grid{AttentionBlock::CountFor(args, groups * kAttentionTile), 128 * groups, (4 + groups) * HeadTile<kSize>::kBytes + 1024};
    GF_CUDA_RETURN_IF_ERROR(AllowSharedBytes(kernel, grid.shared_bytes));
    return Launch(device, kernel, grid, stream, args);
  };
  return VisitHalf(args.element, [&](auto t) {
    return args.size <= 32 ? launch(t, HeadTile<32>()) : args.size <= 64 ? launch(t, HeadTile<64>()) : launch(t, HeadTile<128>());
  });
}

}  // namespace graphfuse::kernels::cuda
