// The product kernels behind Fc, and the tile shapes that each is compiled for.
#pragma once

#include "graphfuse/kernels/cuda/fc.h"

namespace graphfuse::kernels::cuda {

// Does all of its params in one launch. If the design has parts, it writes just those, to y.
using ProductLaunch = std::function<absl::Status(const FcArgs&, cudaStream_t)>;

struct FewRowsShape {
  int columns, depth;  // Of the weights that a block holds at once. It has 16 rows.
};
inline constexpr FewRowsShape kFewRowsShapes[] = {{16, 1024}, {32, 512}, {32, 768}, {32, 1024},
                                                  {32, 1536}, {48, 768}, {64, 1024}};
inline constexpr int kMaxCluster = 16;

absl::StatusOr<ProductLaunch> PrepareFewRows(const Device& device, const FcParams& params, const FcDesign& design);

struct TileShape {
  int rows, columns;  // A tile of 64 rows has one warpgroup, and also serves 16 or 32. One of 128 has two.
  bool alternating = false;
};
inline constexpr TileShape kPlainTiles[] = {{64, 32},  {64, 48},   {64, 64},   {64, 96},   {64, 128},
                                            {128, 96}, {128, 128}, {128, 192}, {128, 256}, {128, 128, true}};
inline constexpr TileShape kNormTiles[] = {{64, 48}, {64, 64}, {64, 96}, {64, 128}, {128, 128}, {128, 192}, {128, 256}};

absl::StatusOr<ProductLaunch> PreparePlainTiles(const Device& device, const FcParams& params, const FcDesign& design);
absl::StatusOr<ProductLaunch> PrepareNormTiles(const Device& device, const FcParams& params, const FcDesign& design);

double EstimatedMicroseconds(const Device& device, const FcParams& params, const FcDesign& design);

}  // namespace graphfuse::kernels::cuda
