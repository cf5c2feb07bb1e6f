#include "graphfuse/kernels/cpu/internal/panel.h"

#include <algorithm>

#include "graphfuse/kernels/cpu/internal/copy_matrix.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/panel.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// A tile's sums stay in registers: 8 x 32 floats on AVX-512, 6 x 16 on AVX2, 4 x 16 on NEON.
constexpr int kTileRows = kLanes >= 16 ? 8 : kLanes == 8 ? 6 : 4;
constexpr int kTileVectors = kLanes == 4 ? 4 : 2;
constexpr int64_t kTileColumns = kTileVectors * kLanes;
static_assert(kPanelColumns % kTileColumns == 0);

// The product's first kRows x kTileColumns elements. Each step of depth prefetches `pace` floats further into the next
// panel. `a` is read in place: broadcasts need no layout, so packing it would only add a pass.
template <int kRows>
void Tile(const PanelProduct& tile, int64_t pace) {
  if constexpr (kRows > 1) {
    if (tile.rows < kRows) return Tile<kRows - 1>(tile, pace);
  }
  Vector sums[kRows][kTileVectors];
  GF_UNROLL for (auto& row : sums) { GF_UNROLL for (Vector& sum : row) sum = Splat(0); }
  const float *a = tile.a, *b = tile.panel, *ahead = tile.next_panel;
  const int64_t row_stride = tile.a_row_stride, depth_stride = tile.a_depth_stride;
  for (int64_t k = 0, steps = tile.depth; steps > 0; --steps, k += depth_stride, b += kPanelColumns, ahead += pace) {
    __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
    Vector b_row[kTileVectors];
    GF_UNROLL for (int j = 0; j < kTileVectors; ++j) b_row[j] = Read(b + j * kLanes);
    GF_UNROLL for (int i = 0; i < kRows; ++i) {
      const Vector a_i = Splat((a + i * row_stride)[k]);
      GF_UNROLL for (int j = 0; j < kTileVectors; ++j) sums[i][j] = hn::MulAdd(a_i, b_row[j], sums[i][j]);
    }
  }
  const Vector alpha = Splat(tile.alpha);
  const float* start = tile.start;
  float* c = tile.c;
  const int64_t start_stride = tile.start_stride, c_stride = tile.c_stride;
  GF_UNROLL for (int i = 0; i < kRows; ++i) {
    GF_UNROLL for (int j = 0; j < kTileVectors; ++j) {
      Write(hn::MulAdd(sums[i][j], alpha, Read(start + i * start_stride + j * kLanes)), c + i * c_stride + j * kLanes);
    }
  }
}

// A tile that would reach past the last column runs on a copy.
void NarrowTile(const PanelProduct& tile, int64_t pace) {
  float copy[kTileRows][kTileColumns] = {};
  for (int64_t i = 0; i < tile.rows; ++i) std::copy_n(tile.start + i * tile.start_stride, tile.columns, copy[i]);
  PanelProduct wide = tile;
  wide.start = wide.c = copy[0];
  wide.start_stride = wide.c_stride = kTileColumns;
  Tile<kTileRows>(wide, pace);
  for (int64_t i = 0; i < tile.rows; ++i) std::copy_n(copy[i], tile.columns, tile.c + i * tile.c_stride);
}

void MultiplyPanelSimd(const PanelProduct& product) {
  // The tiles share the next panel evenly, so that memory is read at a steady rate behind the arithmetic.
  const int64_t tiles = CeilDiv(product.rows, kTileRows) * CeilDiv(product.columns, kTileColumns);
  const int64_t next_size = product.next_depth * kPanelColumns, depth = std::max<int64_t>(product.depth, 1);
  const int64_t pace = std::min(CeilDiv(next_size, tiles * depth), next_size / depth), share = pace * depth;
  PanelProduct tile = product;
  for (int64_t i = 0, fetched = 0; i < product.rows; i += kTileRows) {
    tile.rows = std::min<int64_t>(kTileRows, product.rows - i);
    tile.a = product.a + i * product.a_row_stride;
    for (int64_t j = 0; j < product.columns; j += kTileColumns, fetched += share) {
      tile.columns = std::min(kTileColumns, product.columns - j);
      tile.panel = product.panel + j;
      tile.next_panel = product.next_panel + std::min(fetched, next_size - share);
      tile.start = product.start + i * product.start_stride + j;
      tile.c = product.c + i * product.c_stride + j;
      (tile.columns == kTileColumns ? Tile<kTileRows> : NarrowTile)(tile, pace);
    }
  }
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(MultiplyPanelSimd);

void MultiplyPanel(const PanelProduct& product) { HWY_DYNAMIC_DISPATCH(MultiplyPanelSimd)(product); }

void PackPanel(const RightOperand& b, Range depths, int64_t column, float* panel) {
  constexpr int64_t kBytes = sizeof(float);
  const int64_t columns = std::min(kPanelColumns, b.columns - column);
  if (columns < kPanelColumns) std::fill_n(panel, depths.size() * kPanelColumns, 0.f);
  const int64_t row_stride = (b.transposed ? 1 : b.columns) * kBytes;
  const int64_t column_stride = (b.transposed ? b.depth : 1) * kBytes;
  CopyMatrix({.rows = depths.size(),
              .columns = columns,
              .element_bytes = kBytes,
              .from = static_cast<const std::byte*>(b.data) + depths.begin * row_stride + column * column_stride,
              .from_row_stride = row_stride,
              .from_column_stride = column_stride,
              .to = reinterpret_cast<std::byte*>(panel),
              .to_row_stride = kPanelColumns * kBytes});
}

}  // namespace graphfuse::kernels
#endif
