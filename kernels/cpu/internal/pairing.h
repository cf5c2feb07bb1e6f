// Products that outrun the multipliers, on CPUs whose vector adders have pipes of their own. Winograd's identity
//   a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1
// trades a multiplication for two additions, and its last two terms belong to a row of A alone and to a column of B
// alone. One such pair and one plain step in turn keep all four pipes busy.
//
// The sums a + b lose the smaller of the two, so both are first brought near 1 by powers of two, which is exact. The
// plain tile takes over, on the same scaled values, in
//   - a panel, if a column has over a quarter of its |b| below 1/16, or a mean |b0 b1| above 3 (mean |b|)^2;
//   - a strip, if a row's mean of min(|a|, 1) is below 1/3;
//   - either, if a value is not finite.
// As 1/3 exceeds 1/4, sizable a must meet sizable b in every sum, which keeps the pairs' rounding small beside |A| |B|.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graphfuse/kernels/cpu/internal/panel.h"

namespace graphfuse::kernels {

// Of each kPairGroup features, k is paired with k + kPairGap, and k + 2 * kPairGap is plain. So are those left over.
constexpr int64_t kPairGap = 16, kPairGroup = 3 * kPairGap;

// Whether pairing gains anything on this CPU.
bool PairingPays();

// How one slab of the weights has been scaled: b = packed * features[k] * column_scales[j].
struct PairedSlab {
  bool is_scaled() const { return !features.empty(); }

  std::vector<float> features;
  std::vector<float> column_scales, column_terms;  // The terms are the sums of b0 b1.
  std::vector<uint8_t> panel_pairs;
};

// Scales the slab in place, unless few of its panels would pair. Its first panel is at `panels`, and has `depth` rows.
PairedSlab PrepareSlab(float* panels, int64_t panel_stride, int64_t depth, int64_t columns, ThreadPool& pool);

// Sets values * scales[i] = rows[i] * features, for a strip. Returns whether it pairs, which it may only if it `tries`,
// and then also sets the sums of a0 a1.
bool ScaleStrip(std::span<const float* const> rows, const PairedSlab& slab, bool tries, MutableRows values,
                float* scales, float* terms);

}  // namespace graphfuse::kernels
