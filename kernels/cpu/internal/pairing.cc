#include "graphfuse/kernels/cpu/internal/pairing.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/pairing.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

constexpr int kPanelVectors = kPanelColumns / kLanes;

HWY_INLINE float NearestPowerOfTwo(float x) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(x * std::numbers::sqrt2_v<float>) & 0x7f800000);
}

// What brings a mean size near 1. Zeros need no factor, and NaN marks a size that is not finite.
float FactorFor(float mean) {
  if (!std::isfinite(mean)) return NAN;
  return mean == 0 ? 1 : 1 / NearestPowerOfTwo(std::clamp(mean, 0x1p-40f, 0x1p40f));
}

// Calls visit(k) for the first of the three vectors of each step.
template <int64_t kStep, typename Visit>
HWY_INLINE void ForEachPair(int64_t depth, const Visit& visit) {
  for (int64_t group = 0; group + kPairGroup <= depth; group += kPairGroup) {
    for (int64_t k = group; k < group + kPairGap; k += kStep) visit(k);
  }
}

// Finds the factors of a slab's rows and columns in turn, and judges its panels by the weights times those.
class SlabScaler {
 public:
  SlabScaler(float* panels, int64_t panel_stride, int64_t depth, int64_t columns)
      : panels_(panels), panel_stride_(panel_stride), depth_(depth), columns_(columns) {}

  void BalanceRows(Range rows) {
    for (int64_t k = rows.begin; k < rows.end; k += kStripRows) {
      const int64_t count = std::min(kStripRows, rows.end - k);
      Vector sums[kStripRows];
      for (Vector& sum : sums) sum = Splat(0);
      for (int64_t j = 0; j < width(); j += kLanes) {
        const Vector factors = Read(&column_factors[j]);
        for (int64_t i = 0; i < count; ++i) sums[i] = hn::MulAdd(hn::Abs(Read(At(k + i, j))), factors, sums[i]);
      }
      for (int64_t i = 0; i < count; ++i) row_factors[k + i] = FactorFor(Total(sums[i]) / static_cast<float>(columns_));
    }
  }

  void BalanceColumns(int64_t panel) {
    const int64_t left = panel * kPanelColumns;
    Vector sums[kPanelVectors];
    for (Vector& sum : sums) sum = Splat(0);
    for (int64_t k = 0; k < depth_; ++k) {
      GF_UNROLL for (int j = 0; j < kPanelVectors; ++j) {
        sums[j] = hn::MulAdd(hn::Abs(Read(At(k, left) + j * kLanes)), Splat(row_factors[k]), sums[j]);
      }
    }
    for (int j = 0; j < kPanelVectors; ++j) Write(sums[j], &column_factors[left + j * kLanes]);
    for (int64_t j = left; j < left + kPanelColumns; ++j) {
      column_factors[j] = FactorFor(column_factors[j] / static_cast<float>(depth_));
    }
  }

  bool Pairs(int64_t panel) const {
    for (int64_t j = panel * kPanelColumns; j < (panel + 1) * kPanelColumns; j += kLanes) {
      Vector tiny = Splat(0), sizes = tiny, products = tiny;
      ForEachPair<1>(depth_, [&](int64_t k) GF_VECTOR_LAMBDA {
        Vector b[3];
        GF_UNROLL for (int part = 0; part < 3; ++part) b[part] = hn::Abs(Scaled(k + part * kPairGap, j));
        const auto is_tiny = [](Vector v) GF_VECTOR_LAMBDA { return hn::IfThenElseZero(v < Splat(0.0625f), Splat(1)); };
        tiny = tiny + (is_tiny(b[0]) + is_tiny(b[1]) + is_tiny(b[2]));
        sizes = sizes + (b[0] + b[1] + b[2]);
        products = hn::MulAdd(b[0], b[1], products);
      });
      const Vector count = Splat(static_cast<float>(depth_ - depth_ % kPairGroup));
      const auto even = hn::And(tiny * Splat(4) <= count, products * count <= sizes * sizes);
      // A column of zeros gets a scale of 0, which wipes out the rounding.
      if (!hn::AllTrue(Tag(), hn::Or(even, IsZero(j)))) return false;
    }
    return true;
  }

  void Scale(int64_t panel, PairedSlab& slab) {
    for (int64_t j = panel * kPanelColumns; j < (panel + 1) * kPanelColumns; j += kLanes) {
      Write(hn::IfThenZeroElse(IsZero(j), Splat(1) / Read(&column_factors[j])), &slab.column_scales[j]);
      for (int64_t k = 0; k < depth_; ++k) Write(Scaled(k, j), At(k, j));
      Vector term = Splat(0);
      ForEachPair<1>(depth_, [&](int64_t k) GF_VECTOR_LAMBDA {
        term = hn::MulAdd(Read(At(k, j)), Read(At(k + kPairGap, j)), term);
      });
      Write(term, &slab.column_terms[j]);
    }
  }

  int64_t width() const { return RoundUp(columns_, kPanelColumns); }

 private:
  float* At(int64_t k, int64_t j) const {
    return panels_ + j / kPanelColumns * panel_stride_ + k * kPanelColumns + j % kPanelColumns;
  }
  HWY_INLINE Vector Scaled(int64_t k, int64_t j) const {
    return Read(At(k, j)) * (Splat(row_factors[k]) * Read(&column_factors[j]));
  }
  HWY_INLINE hn::Mask<Tag> IsZero(int64_t j) const {
    auto zero = Read(At(0, j)) == Splat(0);
    for (int64_t k = 1; k < depth_ && !hn::AllFalse(Tag(), zero); ++k) zero = hn::And(zero, Read(At(k, j)) == Splat(0));
    return zero;
  }

  float* panels_;
  int64_t panel_stride_, depth_, columns_;

 public:
  std::vector<float> row_factors = std::vector<float>(depth_, 1), column_factors = std::vector<float>(width(), 1);
};

PairedSlab PrepareSlabSimd(float* panels, int64_t panel_stride, int64_t depth, int64_t columns, ThreadPool& pool) {
  SlabScaler scaler(panels, panel_stride, depth, columns);
  const int64_t count = CeilDiv(columns, kPanelColumns);
  const auto for_each_panel = [&](absl::FunctionRef<void(int64_t)> visit) {
    ForEachShare(count, depth * kPanelColumns * kCopyCost, pool, [&](Range share) {
      for (int64_t panel = share.begin; panel < share.end; ++panel) visit(panel);
    });
  };
  PairedSlab slab{.panel_pairs = std::vector<uint8_t>(count)};
  for (const bool last : {false, true}) {
    ForEachShare(depth, columns * kCopyCost, pool, [&](Range rows) { scaler.BalanceRows(rows); });
    for_each_panel([&](int64_t panel) {
      scaler.BalanceColumns(panel);
      if (last) slab.panel_pairs[panel] = scaler.Pairs(panel);
    });
  }
  if (2 * std::ranges::count(slab.panel_pairs, 1) <= count ||
      std::ranges::any_of(scaler.column_factors, [](float factor) { return std::isnan(factor); })) {
    return {};
  }
  // Without random signs, the sum of a0 a1 would grow with the depth for inputs of one sign, such as a relu's.
  std::minstd_rand bits;
  for (float& factor : scaler.row_factors) {
    if ((bits() >> 16) % 2 != 0) factor = -factor;
    slab.features.push_back(1 / factor);
  }
  slab.column_scales.resize(scaler.width()), slab.column_terms.resize(scaler.width());
  for_each_panel([&](int64_t panel) { scaler.Scale(panel, slab); });
  return slab;
}

// Writes a * features to `values`, and returns the square root of the mean |a0 a1|.
HWY_INLINE float CopyRow(const float* a, const float* features, int64_t depth, float* values) {
  const auto copy = [&](int64_t k, int64_t count = kLanes) GF_VECTOR_LAMBDA {
    const Vector v = Read(a + k, count) * Read(features + k, count);
    Write(v, values + k);
    return v;
  };
  Vector products = Splat(0);
  ForEachPair<kLanes>(depth, [&](int64_t k) GF_VECTOR_LAMBDA {
    products = products + hn::Abs(copy(k) * copy(k + kPairGap));
    copy(k + 2 * kPairGap);
  });
  const int64_t grouped = depth - depth % kPairGroup;
  ForEachVector(depth - grouped, [&](int64_t k, int64_t count) GF_VECTOR_LAMBDA { copy(grouped + k, count); });
  return hn::GetLane(hn::Sqrt(Splat(Total(products) * 3 / static_cast<float>(grouped))));
}

// Divides a row by `scale`, and says whether it may pair.
HWY_INLINE bool ScaleRow(float* values, int64_t depth, float scale, float& term) {
  const Vector factor = Splat(1 / scale);
  Vector terms = Splat(0), capped = terms;
  const auto rescale = [&](int64_t k) GF_VECTOR_LAMBDA {
    const Vector v = Read(values + k) * factor;
    Write(v, values + k);
    return v;
  };
  const auto cap = [](Vector v) GF_VECTOR_LAMBDA { return hn::Min(hn::Abs(v), Splat(1)); };
  ForEachPair<kLanes>(depth, [&](int64_t k) GF_VECTOR_LAMBDA {
    const Vector first = rescale(k), second = rescale(k + kPairGap), third = rescale(k + 2 * kPairGap);
    terms = hn::MulAdd(first, second, terms);
    capped = capped + (cap(first) + cap(second) + cap(third));
  });
  const int64_t grouped = depth - depth % kPairGroup;
  for (int64_t k = grouped; k < depth; k += kLanes) rescale(k);
  term = Total(terms);
  return Total(capped) * 3 >= static_cast<float>(grouped);
}

// The rows go through each stage together, which hides the latency of the sums between the stages.
bool ScaleStripSimd(std::span<const float* const> rows, const PairedSlab& slab, bool tries, MutableRows values,
                    float* scales, float* terms) {
  const int64_t count = std::ssize(rows), depth = std::ssize(slab.features);
  bool pairs = tries;
  for (int64_t i = 0; i < count; ++i) {
    const float typical = CopyRow(rows[i], slab.features.data(), depth, values.row(i));
    pairs &= typical > 1e-12f && typical < 1e12f;
    scales[i] = NearestPowerOfTwo(typical);
  }
  int64_t i = 0;
  for (; pairs && i < count; ++i) pairs = ScaleRow(values.row(i), depth, scales[i], terms[i]);
  std::fill(scales + i, scales + count, 1.f);
  return pairs;
}

bool HasPairedTileSimd() { return kLanes == kPairGap; }

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(PrepareSlabSimd);
HWY_EXPORT(ScaleStripSimd);
HWY_EXPORT(HasPairedTileSimd);

bool PairingPays() {
#if HWY_ARCH_X86
  if (!__builtin_cpu_is("amd")) return false;
#endif
  return HWY_DYNAMIC_DISPATCH(HasPairedTileSimd)();
}

PairedSlab PrepareSlab(float* panels, int64_t panel_stride, int64_t depth, int64_t columns, ThreadPool& pool) {
  if (depth < kPairGroup) return {};
  return HWY_DYNAMIC_DISPATCH(PrepareSlabSimd)(panels, panel_stride, depth, columns, pool);
}

bool ScaleStrip(std::span<const float* const> rows, const PairedSlab& slab, bool tries, MutableRows values,
                float* scales, float* terms) {
  return HWY_DYNAMIC_DISPATCH(ScaleStripSimd)(rows, slab, tries, values, scales, terms);
}

}  // namespace graphfuse::kernels
#endif
