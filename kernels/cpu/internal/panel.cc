#include "graphfuse/kernels/cpu/internal/panel.h"

#include <algorithm>

#include "graphfuse/kernels/cpu/internal/copy_matrix.h"
#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/prepared_rows.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/panel.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// A tile's sums stay in registers: 8 x 32 floats on AVX-512, 6 x 16 on AVX2, 4 x 16 on NEON.
constexpr int kTileRows = kLanes >= 16 ? kStripRows : kLanes == 8 ? 6 : 4;
constexpr int kTileVectors = kLanes == 4 ? 4 : 2;
static_assert(kPanelColumns % (kTileVectors * kLanes) == 0);

// Some columns of a product, tile by tile.
class Sweep {
 public:
  HWY_INLINE Sweep(const PanelProduct& product, const Epilogue& epilogue) : p_(product), epilogue_(epilogue) {
    if (p_.depths.begin > 0) {
      first_segment_ = p_.depths.begin / p_.a.segment_length, first_offset_ = p_.depths.begin % p_.a.segment_length;
    }
    if (p_.ahead.size == 0 || p_.depths.size() == 0) return;
    // The tiles share what lies ahead evenly, so that memory is read at a steady rate behind the arithmetic.
    const int64_t skipped = p_.prepared != nullptr ? p_.prepared->skipped : 0;
    const int64_t steps = std::max<int64_t>(CeilDiv(p_.rows, kTileRows) * p_.depths.size() - skipped, 1);
    pace_ = CeilDiv(p_.ahead.size * int64_t{sizeof(float)}, steps * CeilDiv(p_.columns, kTileVectors * kLanes));
    pace_ = std::min<int64_t>(pace_, kPanelColumns * sizeof(float));
    ahead_ = p_.ahead.address;
  }

  template <int kVectors, typename Lanes>
  HWY_INLINE void Run(int64_t column, int64_t last_lanes) {
    int64_t row = 0;
    if constexpr (kVectors == kTileVectors) {
      if (p_.prepared != nullptr &&
          (kTileRows == kStripRows || 8 * p_.prepared->skipped > p_.rows / kStripRows * p_.depths.size())) {
        for (; row < p_.rows; row += kStripTileRows) InStrip<kVectors, Lanes>(row, column, last_lanes);
      }
    }
    for (; row < p_.rows; row += kTileRows) Fitting<kTileRows, kVectors, Lanes, false>(row, column, last_lanes);
  }

 private:
  // Tiles that follow the strips' methods must not straddle two of them.
  static constexpr int kStripTileRows = kStripRows % kTileRows == 0 ? kTileRows : kStripRows / 2;

  template <int kVectors, typename Lanes>
  HWY_INLINE void InStrip(int64_t row, int64_t column, int64_t last_lanes) {
    const PreparedRows::Method method = p_.prepared->strips[row / kStripRows].method;
    if (method == PreparedRows::Method::kSparse)
      return Fitting<kStripTileRows, kVectors, Lanes, true>(row, column, last_lanes);
    if constexpr (kLanes == kPairGap) {
      if (method == PreparedRows::Method::kPaired && p_.column_terms != nullptr)
        return Paired<kVectors, Lanes>(row, last_lanes);
    }
    Fitting<kStripTileRows, kVectors, Lanes, false>(row, column, last_lanes);
  }

  // A tile of kRows, or a lower one if few rows are left.
  template <int kRows, int kVectors, typename Lanes, bool kSparse>
  HWY_INLINE void Fitting(int64_t row, int64_t column, int64_t last_lanes) {
    if constexpr (kRows > 1) {
      constexpr int kLower = kRows > 4 ? 4 : 1;
      if (p_.rows - row <= kLower) return Fitting<kLower, kVectors, Lanes, kSparse>(row, column, last_lanes);
    }
    if constexpr (kSparse) {
      Sparse<kRows, kVectors, Lanes>(row, column, last_lanes);
    } else {
      Plain<kRows, kVectors, Lanes>(row, column, last_lanes);
    }
  }

  template <int kRows, int kVectors>
  HWY_INLINE void FetchRows(int64_t row, int64_t column) const {
    for (const UpcomingRows& rows : p_.rows_ahead) {
      if (rows.address == 0) continue;
      uintptr_t address = rows.address + row * rows.stride + column * sizeof(float);
      GF_UNROLL for (int i = 0; i < kRows; ++i, address += rows.stride) {
        GF_UNROLL for (int j = 0; j < kVectors * kLanes; j += kCacheLine) Prefetch(address + j * sizeof(float));
      }
    }
  }

  // tile += a_of(row) * b.
  template <int kRows, int kVectors, typename Lanes, typename Element>
  static HWY_INLINE void Step(Tile<kRows, kVectors, Lanes>& tile, const float* b, const Element& a_of) {
    Vector b_row[kVectors];
    GF_UNROLL for (int j = 0; j < kVectors; ++j) b_row[j] = Read(b + j * kLanes);
    tile.Update([&](Vector sum, int i, int j) GF_VECTOR_LAMBDA { return hn::MulAdd(Splat(a_of(i)), b_row[j], sum); });
  }

  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void Finish(Tile<kRows, kVectors, Lanes>& tile, int64_t row, int64_t column) const {
    if (const float* scales = p_.row_scales) {
      tile.Update([&](Vector sum, int i, int) GF_VECTOR_LAMBDA { return sum * Splat(scales[row + i]); });
    }
    tile.ByColumn(p_.column_scales, column, [](Vector sum, Vector scale) GF_VECTOR_LAMBDA { return sum * scale; });
    tile.Finish(epilogue_, row, column, p_.c);
  }

  template <int kRows, int kVectors, typename Lanes>
  HWY_NOINLINE void Plain(int64_t row, int64_t column, int64_t last_lanes) {
    FetchRows<kRows, kVectors>(row, column);
    Tile<kRows, kVectors, Lanes> tile(p_.rows - row, Lanes(last_lanes));
    const float* const* starts = p_.a.starts + first_segment_ * p_.a.table_stride + row;
    const float *b = p_.panel + column, *const end = b + p_.depths.size() * kPanelColumns;
    const int64_t stride = p_.a.depth_stride, pace = pace_;
    uintptr_t ahead = ahead_;
    for (int64_t offset = first_offset_; b < end; offset = 0, starts += p_.a.table_stride) {
      const float* a[kRows];
      GF_UNROLL for (int i = 0; i < kRows; ++i) a[i] = starts[i];
      const float* const stop = b + std::min(end - b, (p_.a.segment_length - offset) * kPanelColumns);
      int64_t k = offset * stride;
      do {
        Prefetch(ahead), ahead += pace;
        Step(tile, b, [&](int i) { return a[i][k]; });
        k += stride, b += kPanelColumns;
      } while (b != stop);
    }
    ahead_ = ahead;
    Finish(tile, row, column);
  }

  template <int kRows, int kVectors, typename Lanes>
  HWY_NOINLINE void Sparse(int64_t row, int64_t column, int64_t last_lanes) {
    FetchRows<kRows, kVectors>(row, column);
    Tile<kRows, kVectors, Lanes> tile(p_.rows - row, Lanes(last_lanes));
    const PreparedRows::Strip& strip = p_.prepared->strips[row / kStripRows];
    const float *a[kRows], *const b = p_.panel + column;
    GF_UNROLL for (int i = 0; i < kRows; ++i) a[i] = p_.a.starts[row + i];
    const int64_t pace = pace_;
    uintptr_t ahead = ahead_;
    for (const int64_t k : std::span(strip.live, strip.live_count)) {
      Prefetch(ahead), ahead += pace;
      Step(tile, b + k * kPanelColumns, [&](int i) { return a[i][k]; });
    }
    ahead_ = ahead;
    Finish(tile, row, column);
  }

  template <int kVectors, typename Lanes>
  HWY_NOINLINE void Paired(int64_t row, int64_t last_lanes) {
    constexpr int64_t kStride = PreparedRows::kStride, kGap = kPairGap * kPanelColumns;
    FetchRows<kTileRows, kVectors>(row, 0);
    Tile<kTileRows, kVectors, Lanes> tile(p_.rows - row, Lanes(last_lanes));
    const float *a = p_.prepared->values + row * kStride, *const end = a + p_.depths.size(), *b = p_.panel;
    const int64_t pace = pace_;
    uintptr_t ahead = ahead_;
    for (; end - a >= kPairGroup; a += 2 * kPairGap, b += 2 * kGap) {
      for (const float* const stop = a + kPairGap; a != stop; ++a, b += kPanelColumns) {
        GF_UNROLL for (int part = 0; part < 3; ++part) Prefetch(ahead), ahead += pace;
        Vector b0[kVectors], b1[kVectors];
        GF_UNROLL for (int j = 0; j < kVectors; ++j) b0[j] = Read(b + j * kLanes), b1[j] = Read(b + kGap + j * kLanes);
        tile.Update([&](Vector sum, int i, int j) GF_VECTOR_LAMBDA {
          return hn::MulAdd(Splat(a[i * kStride]) + b1[j], Splat(a[i * kStride + kPairGap]) + b0[j], sum);
        });
        Step(tile, b + 2 * kGap, [&](int i) { return a[i * kStride + 2 * kPairGap]; });
      }
    }
    for (; a != end; ++a, b += kPanelColumns) {
      Prefetch(ahead), ahead += pace;
      Step(tile, b, [&](int i) { return a[i * kStride]; });
    }
    ahead_ = ahead;
    const float *row_terms = p_.prepared->terms + row, *column_terms = p_.column_terms;
    tile.Update([&](Vector sum, int i, int j)
                    GF_VECTOR_LAMBDA { return sum - (Splat(row_terms[i]) + Read(column_terms + j * kLanes)); });
    Finish(tile, row, 0);
  }

  const PanelProduct& p_;
  const Epilogue& epilogue_;
  int64_t first_segment_ = 0, first_offset_ = 0, pace_ = 0;
  uintptr_t ahead_ = AddressOf(p_.panel);
};

void MultiplyPanelSimd(const PanelProduct& product, const Epilogue& epilogue) {
  constexpr int64_t kWide = kTileVectors * kLanes, kLeastWide = SomeLanes::kIsFast ? kWide - kLanes + 1 : kWide;
  Sweep sweep(product, epilogue);
  int64_t j = 0;
  for (; product.columns - j >= kLeastWide; j += kWide) {
    sweep.Run<kTileVectors, FastLanes>(j, std::min(kWide, product.columns - j) - (kWide - kLanes));
  }
  for (; j < product.columns; j += kLanes) sweep.Run<1, SomeLanes>(j, std::min(kLanes, product.columns - j));
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(MultiplyPanelSimd);

void MultiplyPanel(const PanelProduct& product) {
  const StagedEpilogue stages(product.epilogue);
  HWY_DYNAMIC_DISPATCH(MultiplyPanelSimd)(product, stages.first);
  if (stages.second) FinishRows(*stages.second, product.rows, product.columns, product.c);
}

void PackPanel(const RightOperand& b, Range depths, int64_t column, float* panel) {
  constexpr int64_t kBytes = sizeof(float);
  const int64_t columns = std::min(kPanelColumns, b.columns - column);
  if (columns < kPanelColumns) std::fill_n(panel, depths.size() * kPanelColumns, 0.f);
  CopyMatrix({.rows = depths.size(),
              .columns = columns,
              .element_bytes = kBytes,
              .from = static_cast<const std::byte*>(b.data) +
                      (depths.begin * b.row_stride + column * b.column_stride) * kBytes,
              .from_row_stride = b.row_stride * kBytes,
              .from_column_stride = b.column_stride * kBytes,
              .to = reinterpret_cast<std::byte*>(panel),
              .to_row_stride = kPanelColumns * kBytes});
}

}  // namespace graphfuse::kernels
#endif
