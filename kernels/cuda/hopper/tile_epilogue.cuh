// What a warpgroup does with a tile's product.
#pragma once

#include "graphfuse/kernels/cuda/hopper/tile_job.cuh"
#include "graphfuse/kernels/cuda/hopper/wgmma.cuh"
#include "graphfuse/kernels/cuda/internal/products.h"

namespace graphfuse::kernels::cuda {

extern __shared__ char tile_shared[];

template <typename C>
class TileEpilogue {
 public:
  using T = typename C::T;
  // A thread holds kRows rows, and in each a pair of columns out of every 8.
  static constexpr int kRows = C::kGroupRows / 32, kPairs = C::kColumns / 8;
  using Sums = float[kRows / 2][C::kColumns / 2];

  // `count` is how many tiles this warpgroup has done.
  __device__ TileEpilogue(const TileJob& job, const TileMemory<C>& memory, int group, const Tile& tile, int count)
      : job_(job),
        group_(group),
        count_(count),
        row_(tile.row + (C::kAlternating ? 0 : 64 * group)),
        column_(tile.column),
        part_(tile.part),
        buffer_(memory.buffers + group * C::kBufferBytes),
        constants_(memory.constants + group * C::kConstantBytes),
        moments_(memory.moments + (2 * group + count % 2) * job.moment_bytes),
        buffer_ready_(memory.buffer_ready[group]),
        moments_ready_(memory.moments_ready[2 * group + count % 2]) {
    const int column = column_ + 2 * thread_;
    const auto pair_of = [&](const void* vector, uint32_t absent) {
      const bool present = vector != nullptr && thread_ < C::kColumns / 2 && column < job.columns;
      return present ? static_cast<const uint32_t*>(vector)[column / 2] : absent;
    };
    bias_ = pair_of(job.bias, 0);
    if constexpr (C::kNorm) gamma_ = pair_of(job.norm.gamma, Pack<T>(1, 1)), beta_ = pair_of(job.norm.beta, 0);
  }

  // For one thread, some time before Finish.
  __device__ void FetchSkip() const {
    WaitForStores();
    buffer_ready_.ArriveExpecting(job_.has_skip ? job_.group_rows * C::kColumns * 2 : 0);
    if constexpr (C::kNorm) moments_ready_.ArriveExpecting(job_.moment_bytes);
    GF_FOR (b, C::kColumns / C::kBox) {
      if (job_.has_skip) LoadBox(buffer_ + b * C::kBoxBytes, job_.skip, row_, column_ + b * C::kBox, buffer_ready_);
      if (job_.prefetches_skip && part_ == 0) PrefetchBox(job_.skip, row_, column_ + b * C::kBox);
    }
  }

  // Before Finish, while the last products are in flight.
  __device__ void ShareConstants() const {
    if (thread_ < C::kColumns / 2) {
      At<float2>(constants_ + 8 * thread_) = Unpack<T>(bias_);
      const float2 gamma = Unpack<T>(gamma_), beta = Unpack<T>(beta_);
      if constexpr (C::kNorm)
        At<float4>(constants_ + 4 * C::kColumns + 16 * thread_) = {gamma.x, gamma.y, beta.x, beta.y};
    }
    SyncGroup();
  }

  __device__ void Finish(Sums& sums) const {
    buffer_ready_.Wait(count_ % 2);
    if constexpr (C::kGroups == 1 && !C::kNorm) {
      if (job_.parts != nullptr) return StoreParts(sums), SyncGroup();
    }
    if (active()) {
      ForEachPair(sums, [&](int, int j, float& a, float& b) {
        const float2 bias = At<float2>(constants_ + 8 * (4 * j + quad_));
        a += bias.x, b += bias.y;
      });
      const auto apply = [&](auto f) { ForEachPair(sums, [&](int, int, float& a, float& b) { a = f(a), b = f(b); }); };
      if constexpr (C::kNorm) {
        if (job_.activation == Activation::kRelu) apply([](float x) { return Relu(x); });
      } else {
        WithActivation(job_.activation, apply);
      }
      if (job_.has_skip)
        ForEachPair(sums, [&](int r, int j, float& a, float& b) {
          const float2 skip = Unpack<T>(Cell(r, j));
          a += skip.x, b += skip.y;
        });
    }
    if constexpr (C::kNorm) {
      if (active()) SendMoments(sums);
      if (job_.has_sum) {
        Store(sums, job_.sum);
        if (thread_ == 0) WaitForStores();
        SyncGroup();
      }
      if (active()) Normalize(sums);
    }
    Store(sums, job_.y);
  }

 private:
  template <typename U>
  __device__ static U& At(uint32_t address) {
    return *reinterpret_cast<U*>(tile_shared + (address - SharedAddress(tile_shared)));
  }

  template <typename Visit>
  __device__ static void ForEachPair(Sums& sums, Visit visit) {
    GF_FOR (j, kPairs)
      GF_FOR (r, kRows) visit(r, j, sums[r / 2][4 * j + r % 2 * 2], sums[r / 2][4 * j + r % 2 * 2 + 1]);
  }

  __device__ int RowOf(int r) const { return r / 2 * 64 + r % 2 * 8 + first_row_; }
  // A tile of under 64 rows leaves whole warps with nothing but what wgmma read beyond it.
  __device__ bool active() const { return C::kGroups > 1 || first_row_ < job_.group_rows; }
  __device__ void SyncGroup() const {
    // A barrier that is named by a register would reserve all sixteen.
    if (C::kGroups == 1 || group_ == 0) {
      asm volatile("bar.sync 1,128;" ::: "memory");
    } else {
      asm volatile("bar.sync 2,128;" ::: "memory");
    }
  }

  __device__ uint32_t& Cell(int r, int j) const {
    constexpr int kVectors = C::kBox / 8;
    const int swizzle = first_row_ * C::kBox / 64 % kVectors;
    return At<uint32_t>(buffer_ + j / kVectors * C::kBoxBytes + RowOf(r) * C::kBox * 2 + (j % kVectors ^ swizzle) * 16 +
                        quad_ * 4);
  }

  __device__ void Store(Sums& sums, const CUtensorMap& to) const {
    if (active()) ForEachPair(sums, [&](int r, int j, float a, float b) { Cell(r, j) = Pack<T>(a, b); });
    PublishSharedWrites();
    SyncGroup();
    if (thread_ == 0) {
      GF_FOR (b, C::kColumns / C::kBox) StoreBox(buffer_ + b * C::kBoxBytes, to, row_, column_ + b * C::kBox);
      CommitStores();
    }
    __syncwarp();
  }

  __device__ void StoreParts(Sums& sums) const {
    if (active())
      ForEachPair(sums, [&](int r, int j, float a, float b) {
        const int row = row_ + RowOf(r), column = column_ + 8 * j + 2 * quad_;
        if (row < job_.rows && column < job_.columns)
          reinterpret_cast<float2&>(job_.parts[(int64_t{part_} * job_.rows + row) * job_.columns + column]) = {a, b};
      });
  }

  __device__ uint32_t MomentsOf(int rank, int r) const {
    return moments_ + (rank * job_.group_rows + RowOf(r)) * sizeof(Moments);
  }

  __device__ void SendMoments(Sums& sums) const {
    float mean[kRows];
    float2 totals[kRows] = {}, squares[kRows] = {};
    ForEachPair(sums, [&](int r, int, float a, float b) { totals[r].x += a, totals[r].y += b; });
    GF_FOR (r, kRows) mean[r] = job_.norm.rms ? 0 : LaneSum<4>(totals[r].x + totals[r].y) * (1.f / C::kColumns);
    ForEachPair(sums, [&](int r, int, float a, float b) {
      squares[r].x += (a - mean[r]) * (a - mean[r]), squares[r].y += (b - mean[r]) * (b - mean[r]);
    });
    Moments own[kRows];
    GF_FOR (r, kRows) own[r] = {mean[r], LaneSum<4>(squares[r].x + squares[r].y)};
    for (int rank = quad_; rank < job_.cluster; rank += 4)
      GF_FOR (r, kRows) own[r].Send(rank, MomentsOf(blockIdx.x, r), moments_ready_);
    __syncwarp();
  }

  __device__ void Normalize(Sums& sums) const {
    constexpr int kParts = kMaxCluster / 4;  // The four threads of a row share its parts.
    const float share = 1.f / job_.columns;
    moments_ready_.Wait(count_ / 2 % 2);
    float2 whole[kRows];
    GF_FOR (r, kRows) {
      Moments parts[kParts] = {};
      float counts[kParts] = {};
      GF_FOR (p, kParts)
        if (4 * p + quad_ < job_.cluster) parts[p] = At<Moments>(MomentsOf(4 * p + quad_, r)), counts[p] = C::kColumns;
      whole[r] = MeanAndScale<4>(parts, counts, share, job_.norm.epsilon);
      whole[r].x *= -whole[r].y;
    }
    ForEachPair(sums, [&](int r, int j, float& a, float& b) {
      const float4 affine = At<float4>(constants_ + 4 * C::kColumns + 16 * (4 * j + quad_));
      a = (a * whole[r].y + whole[r].x) * affine.x + affine.z;
      b = (b * whole[r].y + whole[r].x) * affine.y + affine.w;
    });
  }

  const TileJob& job_;
  const int thread_ = threadIdx.x % 128, quad_ = thread_ % 4, first_row_ = thread_ / 32 * 16 + thread_ % 32 / 4;
  const int group_, count_, row_, column_, part_;
  const uint32_t buffer_, constants_, moments_;
  const Barrier buffer_ready_, moments_ready_;
  uint32_t bias_, gamma_ = 0, beta_ = 0;
};

}  // namespace graphfuse::kernels::cuda
