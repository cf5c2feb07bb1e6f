// Which designs can serve an Fc, and which is likely to be the fastest.
#include <algorithm>

#include "graphfuse/kernels/cuda/internal/checks.h"
#include "graphfuse/kernels/cuda/internal/products.h"

namespace graphfuse::kernels::cuda {
namespace {

using Product = FcDesign::Product;

bool SkipIsWhole(const FcParams& p) { return p.skip_rows == 0 || p.skip_rows == p.rows; }

// Adds `design` with each number of parts that leaves the card no more than one wave of blocks.
void AddSplits(const Device& device, const FcParams& p, FcDesign design, std::vector<FcDesign>& designs) {
  const int64_t tiles = CeilDiv(p.rows, design.tile_rows) * CeilDiv(p.columns, design.tile_columns);
  for (const int parts : {1, 2, 3, 4, 6, 8}) {
    design.parts = parts;
    if (parts == 1 || (tiles * parts <= device.multiprocessors && p.depth >= 128 * parts)) designs.push_back(design);
  }
}

void AddFewRows(const Device& device, const FcParams& p, std::vector<FcDesign>& designs) {
  if (device.capability < 80 || p.depth % 8 != 0 || p.rows > 256) return;
  for (const auto [columns, depth] : kFewRowsShapes) {
    FcDesign design{.product = Product::kFewRows, .tile_rows = 16, .tile_columns = columns, .tile_depth = depth};
    if (p.norm) AddSplits(device, p, design, designs);
    design.one_launch = true;
    design.cluster = p.norm ? CeilDiv(p.columns, columns) : 1;
    if (!p.norm || (device.capability >= 90 && design.cluster > 1 && design.cluster <= kMaxCluster))
      designs.push_back(design);
  }
}

// Adds `design` with each height, depth and share of memory that its shape allows.
template <typename Add>
void ForEachStaging(const FcParams& p, const TileShape& shape, Add add) {
  FcDesign design{.product = Product::kTiles, .tile_columns = shape.columns, .alternating = shape.alternating};
  for (const int rows : {32, 64, 128}) {
    if ((rows == 128) != (shape.rows == 128) || (rows > 32 && rows >= 2 * p.rows) || p.rows <= 16 ||
        p.rows > 32 * rows * (rows == 128 ? p.rows : 1))
      continue;
    design.tile_rows = rows;
    for (const int depth : {64, 128, 256}) {
      if (rows == 128 ? depth > 64 : depth == 64 && shape.columns < 96) continue;
      design.tile_depth = depth;
      for (const int kilobytes : {112, 227}) {
        design.shared_kilobytes = kilobytes;
        if (rows < 128 || kilobytes == 227) add(design);
      }
    }
  }
}

void AddTiles(const Device& device, const FcParams& p, std::vector<FcDesign>& designs) {
  if (!device.is_hopper() || p.depth % 64 != 0 || p.columns % 8 != 0) return;
  for (const TileShape& shape : kPlainTiles) {
    ForEachStaging(p, shape, [&](FcDesign design) {
      for (const int cluster : {1, 2}) {
        if (CeilDiv(p.columns, shape.columns) % cluster != 0 || (cluster > 1 && shape.rows == 64)) continue;
        design.cluster = cluster, design.shares_x = cluster > 1;
        design.one_launch = !p.norm && SkipIsWhole(p);
        if (p.norm && shape.rows == 64) {
          AddSplits(device, p, design, designs);
        } else {
          designs.push_back(design);
        }
      }
    });
  }
  for (const TileShape& shape : kNormTiles) {
    if (!p.norm || !SkipIsWhole(p) || p.columns % shape.columns != 0 || p.columns == shape.columns ||
        p.columns / shape.columns > kMaxCluster)
      continue;
    ForEachStaging(p, shape, [&](FcDesign design) {
      design.one_launch = true;
      design.cluster = p.columns / shape.columns;
      designs.push_back(design);
      design.shares_x = true;
      designs.push_back(design);
    });
  }
}

}  // namespace

std::vector<FcDesign> Fc::Designs(const Device& device, const FcParams& p) {
  const bool only_bias = !p.norm && p.activation == Activation::kNone && p.skip_rows == 0 && p.depth > 0;
  std::vector<FcDesign> designs = {{.product = Product::kLibrary, .one_launch = only_bias}};
  if (IsHalf(p.element) && p.rows > 0 && p.depth > 0 && p.columns > 0) {
    AddFewRows(device, p, designs);
    AddTiles(device, p, designs);
  }
  return designs;
}

}  // namespace graphfuse::kernels::cuda
