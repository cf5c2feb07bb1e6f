#include "graphfuse/kernels/cpu/internal/score_panel.h"

#include <cmath>

#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/score_panel.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// A NaN reaches the whole column through the sum, whatever Max made of it.
template <int kVectors>
HWY_INLINE void WeighColumns(float* panel, Range keys, float* reciprocals) {
  const auto at = [panel](int64_t key, int j) { return panel + key * kPanelColumns + j * kLanes; };
  Vector largest[kVectors], sums[kVectors], parts[kVectors];
  GF_UNROLL for (int j = 0; j < kVectors; ++j) largest[j] = Splat(-INFINITY), sums[j] = Splat(0);
  for (int64_t key = keys.begin; key < keys.end; ++key) {
    GF_UNROLL for (int j = 0; j < kVectors; ++j) largest[j] = hn::Max(Read(at(key, j)), largest[j]);
  }
  // One key often has nearly all the weight, and the others would round away beside it if they were added one by one.
  constexpr int64_t kPartKeys = 32;
  for (int64_t key = keys.begin; key < keys.end;) {
    GF_UNROLL for (Vector& part : parts) part = Splat(0);
    for (const int64_t end = std::min(keys.end, RoundUp(key + 1, kPartKeys)); key < end; ++key) {
      GF_UNROLL for (int j = 0; j < kVectors; ++j) {
        const Vector weight = ExpOrZero(Read(at(key, j)) - largest[j]);
        Write(weight, at(key, j));
        parts[j] = parts[j] + weight;
      }
    }
    GF_UNROLL for (int j = 0; j < kVectors; ++j) sums[j] = sums[j] + parts[j];
  }
  GF_UNROLL for (int j = 0; j < kVectors; ++j) Write(Splat(1) / sums[j], reciprocals + j * kLanes);
}

void WeighScoresSimd(float* panel, Range keys, int64_t columns, float* reciprocals) {
  int64_t j = 0;
  for (; columns - j > kLanes; j += 2 * kLanes) WeighColumns<2>(panel + j, keys, reciprocals + j);
  if (j < columns) WeighColumns<1>(panel + j, keys, reciprocals + j);
}

void FillScoresSimd(float* panel, const float* mask, int64_t keys, float value) {
  for (int64_t i = 0; i < keys * kPanelColumns; i += kLanes) {
    Write(hn::IfThenElse(Read(mask + i) < Splat(0), Splat(value), Read(panel + i)), panel + i);
  }
}

void HideFutureSimd(float* panel, int64_t keys, int64_t hidden) {
  for (int64_t key = std::max<int64_t>(1 - hidden, 0); key < keys; ++key) {
    float* row = panel + key * kPanelColumns;
    Map(std::min(key + hidden, kPanelColumns), row, row, [](Vector v) GF_VECTOR_LAMBDA { return v - Splat(INFINITY); });
  }
}

void LargestOfColumnsSimd(const float* panel, int64_t keys, float* largest) {
  constexpr int kVectors = kPanelColumns / kLanes;
  Vector tops[kVectors];
  for (Vector& top : tops) top = Splat(-INFINITY);
  for (int64_t key = 0; key < keys; ++key) {
    GF_UNROLL for (int j = 0; j < kVectors; ++j) tops[j] =
        Larger(Read(panel + key * kPanelColumns + j * kLanes), tops[j]);
  }
  for (int j = 0; j < kVectors; ++j) Write(tops[j], largest + j * kLanes);
}

bool AllBelowSimd(const float* row, int64_t columns, float limit) {
  bool below = true;
  ForEachVector(columns, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA {
    below &= hn::AllTrue(Tag(), FirstOr(Read(row + j), n, Splat(-INFINITY)) < Splat(limit));
  });
  return below;
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(WeighScoresSimd);
HWY_EXPORT(FillScoresSimd);
HWY_EXPORT(HideFutureSimd);
HWY_EXPORT(LargestOfColumnsSimd);
HWY_EXPORT(AllBelowSimd);

void WeighScores(float* panel, Range keys, int64_t columns, float* reciprocals) {
  HWY_DYNAMIC_DISPATCH(WeighScoresSimd)(panel, keys, columns, reciprocals);
}

void FillScores(float* panel, const float* mask, int64_t keys, float value) {
  HWY_DYNAMIC_DISPATCH(FillScoresSimd)(panel, mask, keys, value);
}

void HideFuture(float* panel, int64_t keys, int64_t hidden) {
  HWY_DYNAMIC_DISPATCH(HideFutureSimd)(panel, keys, hidden);
}

void LargestOfColumns(const float* panel, int64_t keys, float* largest) {
  HWY_DYNAMIC_DISPATCH(LargestOfColumnsSimd)(panel, keys, largest);
}

bool AllBelow(const float* row, int64_t columns, float limit) {
  return HWY_DYNAMIC_DISPATCH(AllBelowSimd)(row, columns, limit);
}

}  // namespace graphfuse::kernels
#endif
