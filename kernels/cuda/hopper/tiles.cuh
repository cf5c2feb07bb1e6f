// Fc on TMA and wgmma. One thread of each block fetches stages of x and the weights, and its warpgroups multiply them.
// Blocks stay resident and take tile after tile.
#pragma once

#include <utility>

#include "graphfuse/kernels/cuda/hopper/tile_epilogue.cuh"

namespace graphfuse::kernels::cuda {

// A place in the ring of stages.
struct StageCursor {
  __device__ void Advance(int stages) {
    if (++index == stages) index = 0, parity ^= 1;
  }

  int index, parity;
};

// Starts the first tile's reads before the kernel before this one has ended. Returns how many stages have their
// weights.
template <typename C>
__device__ int FetchEarly(const TileJob& job, const TileMemory<C>& memory) {
  const Tile tile(job, blockIdx.y, C::kColumns);
  const int early = min(job.stages, job.steps);
  const bool single_wave = job.tiles <= gridDim.y;
  for (int step = 0; step < (single_wave ? job.steps : early); ++step) {
    const int box = tile.first_box + step * job.step_boxes;
    if (step < early) {
      memory.full[step].ArriveExpecting(job.stage_bytes);
      LoadBoxes(memory.stages + step * job.stage_bytes + job.x_bytes, job.w, tile.column, box, memory.full[step]);
    } else if (tile.row == 0 && C::kGroups == 1) {
      PrefetchBoxes(job.w, tile.column, box);
    }
    if (tile.column == 0 && (step < early || C::kGroups == 1)) PrefetchBoxes(job.x, tile.row, box);
  }
  return early;
}

template <typename C>
__device__ void FetchTiles(const TileJob& job, const TileMemory<C>& memory, int early, Tile tile) {
  StageCursor stage{0, 1};
  int sender = 0;  // The blocks of a cluster take turns to fetch x for all.
  for (int index = blockIdx.y;;) {
    for (int step = 0; step < job.steps; ++step, stage.Advance(job.stages)) {
      const uint32_t to = memory.stages + stage.index * job.stage_bytes;
      const Barrier full = memory.full[stage.index];
      const int box = tile.first_box + step * job.step_boxes;
      if (early > 0) {
        --early;
      } else {
        memory.empty[stage.index].Wait(stage.parity);
        full.ArriveExpecting(job.stage_bytes);
        LoadBoxes(to + job.x_bytes, job.w, tile.column, box, full);
      }
      if (job.sharers == 1) {
        LoadBoxes(to, job.x, tile.row, box, full);
      } else if (sender == blockIdx.x) {
        BroadcastBoxes(to, job.x, tile.row, box, full, job.sharers);
      }
      if (++sender == job.sharers) sender = 0;
    }
    index += gridDim.y;
    if (index >= job.tiles) break;
    tile = Tile(job, index, C::kColumns);
  }
  // A block must not leave while its peers' releases are on their way to it.
  for (int i = 0; job.sharers > 1 && i < job.stages; ++i, stage.Advance(job.stages))
    memory.empty[stage.index].Wait(stage.parity);
}

template <typename C>
__device__ void MultiplyTiles(const TileJob& job, const TileMemory<C>& memory, int group) {
  using Epilogue = TileEpilogue<C>;
  const int thread = threadIdx.x % 128;
  const auto release = [&](int stage) {
    if (job.sharers == 1) {
      if (thread == 0) memory.empty[stage].Arrive();
    } else if (thread < job.sharers) {
      memory.empty[stage].ArriveInBlock(thread);
    }
  };
  for (int count = 0;; ++count) {
    const unsigned turn = C::kAlternating ? 2 * count + group : count;
    const int index = blockIdx.y + turn * gridDim.y;
    if (index >= job.tiles) break;
    const Epilogue epilogue(job, memory, group, Tile(job, index, C::kColumns), count);
    const int cycle = 2 * job.stages, position = turn % cycle * (job.steps % cycle) % cycle;
    StageCursor stage{position % job.stages, position / job.stages};
    if (count == 0) WaitForInputs();
    if (C::kAlternating && turn > 0) memory.turn[group].Wait((turn - 1) / 2 % 2);
    typename Epilogue::Sums sums;
    int previous = 0;
    for (int step = 0; step < job.steps; ++step, stage.Advance(job.stages)) {
      // After two steps the last tile's results have left the buffer.
      if (thread == 0 && step == (count == 0 ? 0 : min(2, job.steps - 1))) epilogue.FetchSkip();
      __syncwarp();
      memory.full[stage.index].Wait(stage.parity);
      const uint32_t from = memory.stages + stage.index * job.stage_bytes;
      uint64_t x = Descriptor(from + (C::kAlternating ? 0 : group * 64 * 128)), w = Descriptor(from + job.x_bytes);
#pragma unroll 1
      for (int box = 0; box < (C::kGroups == 1 ? job.step_boxes : 1);
           ++box, x += job.tile_rows * 8, w += C::kColumns * 8) {
        WgmmaBegin();
        GF_FOR (k, 4)
          GF_FOR (i, Epilogue::kRows / 2)
            Wgmma(typename C::T(), sums[i], x + i * 512 + 2 * k, w + 2 * k, step > 0 || box > 0 || k > 0);
        WgmmaCommit();
        if (box == 0) WgmmaWait<1>();
        if (box == 0 && step > 0) release(previous);
      }
      previous = stage.index;
    }
    if (C::kAlternating && thread == 0) memory.turn[1 - group].Arrive();
    epilogue.ShareConstants();
    WgmmaWait<0>();
    GF_FOR (i, Epilogue::kRows / 2) Pin(sums[i]);
    release(previous);
    epilogue.Finish(sums);
  }
}

template <typename C>
__global__ __launch_bounds__(C::kThreads, 1) void TiledFc(const __grid_constant__ TileJob job) {
  LetNextKernelStart();
  const TileMemory<C> memory(job, SharedAddress(tile_shared));
  const int group = __shfl_sync(~0u, threadIdx.x / 128, 0), thread = threadIdx.x % 128;
  if (group == C::kGroups && thread < 32) {
    if (thread < job.stages) {
      memory.full[thread].Init(1);
      memory.empty[thread].Init((C::kAlternating ? 1 : C::kGroups) * job.sharers);
    }
    if (thread < 8) memory.buffer_ready[thread].Init(1);
    if (thread < 5) PrefetchDescription((&job.x)[thread]);
  }
  __syncthreads();
  ClusterArrive();
  if (group == C::kGroups) {
    if constexpr (C::kGroups == 2) asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    const int early = thread == 0 ? FetchEarly(job, memory) : 0;
    const Tile first(job, blockIdx.y, C::kColumns);
    __syncwarp();
    ClusterWait();
    WaitForInputs();
    if (thread == 0) FetchTiles(job, memory, early, first);
  } else {
    if constexpr (C::kGroups == 2) asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    ClusterWait();
    MultiplyTiles(job, memory, group);
    if (thread == 0) WaitForStores();
  }
}

template <typename C>
absl::StatusOr<ProductLaunch> PrepareTiledFc(const Device& device, const FcParams& p, const FcDesign& design) {
  constexpr int kMostSharedBytes = 227 << 10;
  const int parts = std::max(design.parts, 1);
  TileJob job{};
  job.rows = p.rows, job.columns = p.columns;
  job.tile_rows = design.tile_rows, job.group_rows = std::min(design.tile_rows, C::kGroupRows);
  job.cluster = design.cluster, job.sharers = design.shares_x ? design.cluster : 1;
  job.column_groups = CeilDiv(p.columns, C::kColumns) / design.cluster,
  job.row_tiles = CeilDiv(p.rows, design.tile_rows);
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({int64_t{job.column_groups} * job.row_tiles * parts}));
  job.tiles = job.column_groups * job.row_tiles * parts;
  job.steps = CeilDiv(p.depth, design.tile_depth * parts), job.step_boxes = design.tile_depth / 64;
  job.x_bytes = design.tile_rows * design.tile_depth * 2,
  job.stage_bytes = job.x_bytes + C::kColumns * design.tile_depth * 2;
  job.moment_bytes = C::kNorm ? design.cluster * job.group_rows * sizeof(Moments) : 0;
  job.has_skip = p.skip_rows > 0, job.activation = p.activation, job.bias = p.bias, job.norm = p.norm.value_or(Norm());
  const int fixed_bytes = TileMemory<C>::FixedBytes(job.moment_bytes);
  job.stages = std::min(kMaxStages, (design.shared_kilobytes * 1024 - fixed_bytes) / job.stage_bytes);
  if (job.stages < 2) return absl::UnimplementedError("two stages do not fit");
  if (job.tiles * job.cluster <= device.multiprocessors) job.stages = std::clamp(job.steps, 2, job.stages);
  GF_CUDA_RETURN_IF_ERROR(Describe(job.w, p.weights, p.columns, p.depth, C::kColumns, 64, job.step_boxes));

  Grid grid{dim3(design.cluster, device.multiprocessors), C::kThreads, fixed_bytes + job.stages * job.stage_bytes,
            design.cluster};
  GF_CUDA_RETURN_IF_ERROR(AllowSharedBytes(TiledFc<C>, kMostSharedBytes));
  const absl::StatusOr<int> resident = ResidentClusters(device, TiledFc<C>, grid);
  GF_CUDA_RETURN_IF_ERROR(resident.status());
  grid.blocks.y = std::min(*resident, job.tiles);
  // For the launch that follows, if it will still be in L2 by then.
  const bool skip_stays = !design.one_launch && p.rows * (2 * p.columns + p.depth) * 2 <= 24 << 20;
  return [=, depth = p.depth, writes_parts = design.parts > 0](const FcArgs& args, cudaStream_t stream) {
    TileJob bound = job;
    bound.prefetches_skip = skip_stays && args.skip != nullptr, bound.has_sum = args.sum != nullptr;
    bound.parts = writes_parts ? static_cast<float*>(args.y) : nullptr;
    GF_CUDA_RETURN_IF_ERROR(Describe(bound.x, args.x, job.rows, depth, job.tile_rows, 64, job.step_boxes));
    for (const auto& [map, data] :
         {std::pair<CUtensorMap*, const void*>{&bound.skip, args.skip}, {&bound.y, args.y}, {&bound.sum, args.sum}})
      GF_CUDA_RETURN_IF_ERROR(
          Describe(*map, data != nullptr ? data : args.y, job.rows, job.columns, job.group_rows, C::kBox));
    return Launch(device, TiledFc<C>, grid, stream, bound);
  };
}

// Finds the design's shape among kShapes.
template <const auto& kShapes, bool kNorm, size_t kIndex = 0>
absl::StatusOr<ProductLaunch> PrepareAmong(const Device& device, const FcParams& params, const FcDesign& design) {
  if constexpr (kIndex == std::size(kShapes)) {
    return absl::InvalidArgumentError("there is no kernel with that tile");
  } else {
    constexpr TileShape kShape = kShapes[kIndex];
    if (kShape.rows != std::max(design.tile_rows, 64) || kShape.columns != design.tile_columns ||
        kShape.alternating != design.alternating)
      return PrepareAmong<kShapes, kNorm, kIndex + 1>(device, params, design);
    using ForF16 = TileConfig<half, kShape.rows, kShape.columns, kShape.alternating, kNorm>;
    using ForBF16 = TileConfig<nv_bfloat16, kShape.rows, kShape.columns, kShape.alternating, kNorm>;
    return (params.element == Element::kF16 ? PrepareTiledFc<ForF16> : PrepareTiledFc<ForBF16>)(device, params, design);
  }
}

}  // namespace graphfuse::kernels::cuda
