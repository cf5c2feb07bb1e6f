// Which designs can serve an Fc.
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
  if (device.capability < 80 || p.depth % 8 != 0 || p.rows > 128) return;
  for (const auto [columns, depth] : kFewRowsShapes) {
    FcDesign design{.product = Product::kFewRows, .tile_rows = 16, .tile_columns = columns, .tile_depth = depth};
    if (p.norm) AddSplits(device, p, design, designs);
    design.one_launch = true;
    design.cluster = p.norm ? CeilDiv(p.columns, columns) : 1;
    if (!p.norm || (device.capability >= 90 && design.cluster > 1 && design.cluster <= kMaxCluster))
      designs.push_back(design);
  }
}

// Calls `add` with each height, depth and share of memory that may suit a shape.
template <typename Add>
void ForEachStaging(const FcParams& p, const TileShape& shape, Add add) {
  FcDesign design{.product = Product::kTiles, .tile_columns = shape.columns, .alternating = shape.alternating};
  const auto add_with = [&](int rows, int depth, int kilobytes) {
    design.tile_rows = rows, design.tile_depth = depth, design.shared_kilobytes = kilobytes;
    add(design);
  };
  if (shape.rows == 128) return p.rows > 64 ? add_with(128, 64, 227) : void();
  for (const int rows : {32, 64}) {
    if (p.rows <= rows / 2 || p.rows > 32 * rows) continue;
    for (int depth = shape.columns < 96 ? 128 : 64; depth <= 256; depth *= 2)
      add_with(rows, depth, 112), add_with(rows, depth, 227);
  }
}

void AddTiles(const Device& device, const FcParams& p, std::vector<FcDesign>& designs) {
  if (!device.is_hopper() || p.depth % 64 != 0 || p.columns % 8 != 0) return;
  for (const TileShape& shape : kPlainTiles) {
    ForEachStaging(p, shape, [&](FcDesign design) {
      design.one_launch = !p.norm && SkipIsWhole(p);
      p.norm&& shape.rows == 64 ? AddSplits(device, p, design, designs) : designs.push_back(design);
    });
  }
  for (const TileShape& shape : kNormTiles) {
    if (!p.norm || !SkipIsWhole(p) || p.columns % shape.columns != 0 || p.columns == shape.columns ||
        p.columns / shape.columns > kMaxCluster)
      continue;
    ForEachStaging(p, shape, [&](FcDesign design) {
      design.one_launch = true;
      design.cluster = p.columns / shape.columns;
      // It keeps the blocks in step, which pays only where it saves much traffic.
      design.shares_x = shape.rows == 128 && design.cluster > 3;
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
  std::ranges::stable_sort(designs, {},
                           [&](const FcDesign& design) { return EstimatedMicroseconds(device, p, design); });
  return designs;
}

}  // namespace graphfuse::kernels::cuda
