// Fc for few rows, where latency and the reading of the weights decide. A block owns 16 rows and a few columns. Its
// warps split K, and feed the tensor cores straight from global memory.
#include <utility>

#include "graphfuse/kernels/cuda/internal/cluster.cuh"
#include "graphfuse/kernels/cuda/internal/mma.cuh"
#include "graphfuse/kernels/cuda/internal/products.h"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int kWarps = 8, kRows = 16;
// A lane takes 8 consecutive k of both operands: a permutation of k, which the sum does not see.
[[maybe_unused]] constexpr int kChunk = 32 * kWarps;

struct Job {
  int rows, depth, columns, skip_rows;
  int part_depth;  // Of each blockIdx.z.
  bool writes_parts, normalizes;
  Activation activation;
  const void *weights, *bias;
  Norm norm;
};

// Leaves each warp's share of the block's product in `shares`. Calls `wait` once the first weights are on their way.
template <typename T, int kColumns, int kDepth, int kPitch, typename Wait>
__device__ void Multiply(const Job& job, const T* x, float (&shares)[kWarps][kRows][kPitch], Wait wait) {
  constexpr int kTiles = kColumns / 8, kChunks = kDepth / kChunk;
  const int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, quad = threadIdx.x % 4;
  const int begin = blockIdx.z * job.part_depth, end = min(begin + job.part_depth, job.depth);
  const int lane_k = warp * 32 + quad * 8, row = blockIdx.y * kRows + group;
  const auto load = [&](const void* matrix, int i, int limit, int k) {
    return Vector<T, 8>::LoadIfAny(i < limit && k < end ? matrix : nullptr, int64_t{i} * job.depth + k).bits;
  };
  uint4 w[kChunks][kTiles];
  const auto load_weights = [&](int k) {
    GF_FOR (c, kChunks)
      GF_FOR (t, kTiles)
        w[c][t] = load(job.weights, blockIdx.x * kColumns + t * 8 + group, job.columns, k + c * kChunk + lane_k);
  };
  load_weights(begin);
  for (int k = begin + threadIdx.x / kRows * 64; blockIdx.x == 0 && k < end; k += 32 * kWarps / kRows * 64) {
    if (const int i = blockIdx.y * kRows + threadIdx.x % kRows; i < job.rows)
      PrefetchToL2(x + int64_t{i} * job.depth + k);
  }
  wait();

  float sums[kTiles][4] = {};
  for (int k = begin;;) {
    uint4 upper[kChunks], lower[kChunks];
    GF_FOR (c, kChunks) {
      upper[c] = load(x, row, job.rows, k + c * kChunk + lane_k);
      lower[c] = load(x, row + 8, job.rows, k + c * kChunk + lane_k);
    }
    GF_FOR (c, kChunks)
      GF_FOR (t, kTiles) {
        Mma<T>(sums[t], {upper[c].x, lower[c].x, upper[c].y, lower[c].y}, w[c][t].x, w[c][t].y);
        Mma<T>(sums[t], {upper[c].z, lower[c].z, upper[c].w, lower[c].w}, w[c][t].z, w[c][t].w);
      }
    k += kDepth;
    if (k >= end) break;
    load_weights(k);
  }
  GF_FOR (t, kTiles)
    GF_FOR (h, 2)
      reinterpret_cast<float2&>(shares[warp][h * 8 + group][t * 8 + quad * 2]) = {sums[t][2 * h], sums[t][2 * h + 1]};
}

template <typename T, int kColumns, int kDepth>
__global__ __launch_bounds__(32 * kWarps, kColumns* kDepth <= 32 * 1024 ? 2 : 1) void FewRows(const Job job,
                                                                                              const FcArgs args) {
#if __CUDA_ARCH__ >= 800
  using V = Vector<T, 1>;
  constexpr int kItems = kColumns / 16;
  __shared__ __align__(8) float shares[kWarps][kRows][kColumns + 8];
  __shared__ Moments moments[kRows][kMaxCluster];
  __shared__ uint64_t barrier_storage;
  LetNextKernelStart();
  // After the product, half a warp owns a row.
  const int local_row = threadIdx.x / 16, lane = threadIdx.x % 16, row = blockIdx.y * kRows + local_row;
  const int first = blockIdx.x * kColumns + lane;
  const auto inside = [&](int i) { return row < job.rows && first + 16 * i < job.columns; };
  const Barrier arrived{SharedAddress(&barrier_storage)};
  if (job.normalizes) {
    if (threadIdx.x == 0) {
      arrived.Init(1);
      arrived.ArriveExpecting(min(kRows, job.rows - row) * gridDim.x * sizeof(Moments));
    }
    ClusterArrive();
  }
  const T* skip_row =
      job.skip_rows > 0 ? static_cast<const T*>(args.skip) + int64_t{row % job.skip_rows} * job.columns : nullptr;
  V bias[kItems], gamma[kItems], beta[kItems], skip[kItems];
  GF_FOR (i, kItems) {
    const int column = min(first + 16 * i, job.columns - 1);
    bias[i] = V::LoadIfAny(job.bias, column);
    gamma[i] = V::LoadOrOnes(job.norm.gamma, column), beta[i] = V::LoadIfAny(job.norm.beta, column);
    if (skip_row != nullptr && lane == 0) PrefetchToL2(skip_row + column);
  }
  Multiply<T, kColumns, kDepth>(job, static_cast<const T*>(args.x), shares, [&] {
    if (job.normalizes) ClusterWait();
    WaitForInputs();
    GF_FOR (i, kItems) skip[i] = V::LoadIfAny(inside(i) ? skip_row : nullptr, first + 16 * i);
  });
  __syncthreads();
  if (row - local_row % 2 >= job.rows) return;

  float sum[kItems] = {};
  GF_FOR (i, kItems)
    GF_FOR (w, kWarps) sum[i] += shares[w][local_row][lane + 16 * i];
  const int64_t offset = (int64_t{blockIdx.z} * job.rows + row) * job.columns + first;
  if (job.writes_parts) {
    GF_FOR (i, kItems)
      if (inside(i)) static_cast<float*>(args.y)[offset + 16 * i] = sum[i];
    return;
  }
  GF_FOR (i, kItems) sum[i] += bias[i][0];
  WithActivation(job.activation, [&](auto activate) {
    GF_FOR (i, kItems) sum[i] = activate(sum[i]);
  });
  GF_FOR (i, kItems) sum[i] += skip[i][0];
  const auto store = [&](void* to) {
    GF_FOR (i, kItems)
      if (inside(i)) V::Store(to, offset + 16 * i, {sum[i]});
  };
  if (job.normalizes) {
    const auto count_of = [&](int block) {
      return static_cast<float>(max(0, min(kColumns, job.columns - block * kColumns)));
    };
    Moments own{};
    if (!job.norm.rms) {
      GF_FOR (i, kItems) own.mean += inside(i) ? sum[i] : 0;
      own.mean = __fdividef(LaneSum<16>(own.mean), count_of(blockIdx.x));
    }
    GF_FOR (i, kItems) own.squares += inside(i) ? (sum[i] - own.mean) * (sum[i] - own.mean) : 0;
    own.squares = LaneSum<16>(own.squares);
    const bool has_peer = row < job.rows && lane < gridDim.x;
    if (has_peer) own.Send(lane, SharedAddress(&moments[local_row][blockIdx.x]), arrived);
    if (args.sum != nullptr) store(args.sum);
    const float share = 1.f / job.columns;
    arrived.Wait(0);
    const float2 whole = MeanAndScale<16, 1>({has_peer ? moments[local_row][lane] : Moments{}}, {count_of(lane)}, share,
                                             job.norm.epsilon);
    GF_FOR (i, kItems) sum[i] = (sum[i] - whole.x) * whole.y * gamma[i][0] + beta[i][0];
  }
  store(args.y);
#endif
}

template <typename T, size_t... kIndices>
auto KernelFor(const FcDesign& design, std::index_sequence<kIndices...>) {
  void (*kernels[])(Job, FcArgs) = {FewRows<T, kFewRowsShapes[kIndices].columns, kFewRowsShapes[kIndices].depth>...,
                                    nullptr};
  const auto fits = [&](FewRowsShape s) { return s.columns == design.tile_columns && s.depth == design.tile_depth; };
  return kernels[std::ranges::find_if(kFewRowsShapes, fits) - kFewRowsShapes];
}

}  // namespace

absl::StatusOr<ProductLaunch> PrepareFewRows(const Device& device, const FcParams& p, const FcDesign& design) {
  const auto kernel = VisitHalf(p.element, [&]<typename T>(T) {
    return KernelFor<T>(design, std::make_index_sequence<std::size(kFewRowsShapes)>());
  });
  if (kernel == nullptr) return absl::InvalidArgumentError("there is no kernel with that tile");
  const int parts = std::max(design.parts, 1);
  const Job job{static_cast<int>(p.rows),
                static_cast<int>(p.depth),
                static_cast<int>(p.columns),
                static_cast<int>(p.skip_rows),
                static_cast<int>(RoundUp(CeilDiv(p.depth, parts), 32)),
                design.parts > 0,
                p.norm.has_value(),
                p.activation,
                p.weights,
                p.bias,
                p.norm.value_or(Norm())};
  const Grid grid{dim3(CeilDiv(p.columns, design.tile_columns), CeilDiv(p.rows, kRows), parts), 32 * kWarps, 0,
                  design.cluster};
  GF_CUDA_RETURN_IF_ERROR(ResidentClusters(device, kernel, grid).status());
  return [=](const FcArgs& args, cudaStream_t stream) { return Launch(device, kernel, grid, stream, job, args); };
}

}  // namespace graphfuse::kernels::cuda
