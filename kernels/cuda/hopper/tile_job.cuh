// What the roles in the tiled Fc kernel agree on: its shape, its shared memory and its order of tiles.
#pragma once

#include "graphfuse/kernels/cuda/fc.h"
#include "graphfuse/kernels/cuda/hopper/tma.cuh"

namespace graphfuse::kernels::cuda {

template <typename Half, int kTileRows, int kTileColumns, bool kTakesTurns, bool kWithNorm>
struct TileConfig {
  using T = Half;
  static constexpr int kColumns = kTileColumns;
  static constexpr bool kAlternating = kTakesTurns, kNorm = kWithNorm;
  static constexpr int kGroups = kTileRows / 64;  // The warpgroups that multiply.
  static constexpr int kThreads = kGroups == 1 ? 160 : 384;
  static constexpr int kGroupRows = kAlternating ? 128 : 64;
  // Each warpgroup has a buffer through which the skip comes and the results leave, in boxes of kBox columns.
  static constexpr int kBox = kColumns % 64 == 0 ? 64 : kColumns % 32 == 0 ? 32 : 16;
  static constexpr int kBoxBytes = kGroupRows * kBox * 2, kBufferBytes = kColumns / kBox * kBoxBytes;
  static constexpr int kConstantBytes = (kNorm ? 3 : 1) * kColumns * sizeof(float);
};

inline constexpr int kMaxStages = 16;

struct TileJob {
  CUtensorMap x, w, skip, y, sum;
  int rows, columns;
  int tile_rows, group_rows;
  int cluster, column_groups, row_tiles, tiles;  // A cluster takes one tile of each of its blocks at a time.
  int sharers;                                   // The blocks that one fetch of x serves: 1, or the cluster.
  int steps, step_boxes;                         // A tile's K, in stages of so many boxes of 64.
  int stages, x_bytes, stage_bytes;
  int moment_bytes;
  bool has_skip, prefetches_skip, has_sum;
  Activation activation;
  const void* bias;
  Norm norm;
  float* parts;  // Or null.
};

struct Tile {
  __device__ Tile(const TileJob& job, int index, int columns) {
    const unsigned strip = static_cast<unsigned>(index) / job.column_groups;
    column = ((index - strip * job.column_groups) * job.cluster + blockIdx.x) * columns;
    part = strip / job.row_tiles;
    row = (strip - part * job.row_tiles) * job.tile_rows;
    first_box = part * job.steps * job.step_boxes;
  }

  int row, column, part, first_box;
};

// Addresses in shared memory.
template <typename C>
struct TileMemory {
  // All but the stages, with room to align those.
  static int FixedBytes(int moment_bytes) {
    return 1024 + C::kGroups * (C::kBufferBytes + C::kConstantBytes + 2 * moment_bytes) + 8 * (2 * kMaxStages + 8);
  }

  __device__ TileMemory(const TileJob& job, uint32_t start)
      : stages((start + 1023) & ~1023u),
        buffers(stages + job.stages * job.stage_bytes),
        constants(buffers + C::kGroups * C::kBufferBytes),
        full{constants + C::kGroups * C::kConstantBytes},
        empty(full[kMaxStages]),
        buffer_ready(empty[kMaxStages]),
        turn(buffer_ready[2]),
        moments_ready(turn[2]),
        moments(moments_ready[4].address) {}

  uint32_t stages, buffers, constants;
  Barrier full, empty;         // For each stage.
  Barrier buffer_ready, turn;  // For each warpgroup.
  Barrier moments_ready;       // Like the moments, two for each warpgroup, since a peer may be one tile ahead.
  uint32_t moments;
};

}  // namespace graphfuse::kernels::cuda
