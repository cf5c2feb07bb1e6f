#include "graphfuse/kernels/cpu/resample.h"

#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/resample.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

using Taps = std::span<const ResampledAxis::Tap>;

HWY_INLINE Taps TapsOf(const ResampledAxis& axis, int64_t position) {
  const int64_t end = position + 1 < axis.output() ? axis.firsts[position + 1] : std::ssize(axis.taps);
  return {axis.taps.data() + axis.firsts[position], axis.taps.data() + end};
}

template <bool kMaximum>
HWY_INLINE float StartOf(Taps taps) {
  return !kMaximum ? -0.f : taps.empty() ? std::numeric_limits<float>::lowest() : -INFINITY;
}

// Blends `size` floats from the rows of x that the taps name.
template <bool kMaximum>
HWY_INLINE void Blend(Taps taps, Rows x, int64_t size, float* y) {
  ForEachVector(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
    Vector total = Splat(StartOf<kMaximum>(taps));
    for (const ResampledAxis::Tap& tap : taps) {
      const Vector v = Read(x.row(tap.index) + i, n);
      total = kMaximum ? hn::IfThenElse(v > total, v, total) : hn::MulAdd(v, Splat(tap.weight), total);
    }
    Write(total, y + i, n);
  });
}

template <bool kMaximum>
HWY_INLINE void BlendAcross(const ResampledAxis& axis, int64_t channels, Rows line, MutableRows y) {
  for (int64_t position = 0, count = axis.output(); position < count; ++position) {
    const Taps taps = TapsOf(axis, position);
    if (channels > 1) {
      Blend<kMaximum>(taps, line, channels, y.row(position));
      continue;
    }
    float total = StartOf<kMaximum>(taps);
    for (const ResampledAxis::Tap& tap : taps) {
      const float v = *line.row(tap.index);
      total = kMaximum ? (v > total ? v : total) : total + v * tap.weight;
    }
    *y.row(position) = total;
  }
}

// Blends whole rows of `width` pixels.
template <bool kMaximum>
HWY_INLINE void BlendDown(Taps taps, Rows image, int64_t width, int64_t channels, MutableRows y) {
  const bool dense = image.stride == channels && y.stride == channels;
  for (int64_t i = 0; i < (dense ? 1 : width); ++i) {
    Blend<kMaximum>(taps, {image.row(i), width * image.stride}, dense ? width * channels : channels, y.row(i));
  }
}

// The pass across is the slower, so it runs on the side that has fewer rows. An enlargement keeps its two latest.
template <bool kMaximum>
HWY_INLINE void ResampleRows(const ResampleParams& p, Range rows, Rows x, Rows addend, MutableRows y, float* scratch) {
  const int64_t width = p.x.output(), height = p.y.output(), channels = p.channels;
  const MutableRows lines{scratch, channels};
  int64_t kept[2] = {-1, -1};
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Taps taps = TapsOf(p.y, row % height);
    const int64_t top = row / height * p.y.input;
    const MutableRows to = y.From(row * width);
    if (height > p.y.input && (taps.size() == 1 || (taps.size() == 2 && taps[0].index % 2 != taps[1].index % 2))) {
      ResampledAxis::Tap of_lines[2];
      for (size_t i = 0; i < taps.size(); ++i) {
        const int32_t slot = taps[i].index % 2;
        of_lines[i] = {slot, taps[i].weight};
        if (std::exchange(kept[slot], top + taps[i].index) == top + taps[i].index) continue;
        BlendAcross<kMaximum>(p.x, channels, x.From(kept[slot] * p.x.input), lines.From(slot * width));
      }
      BlendDown<kMaximum>({of_lines, taps.size()}, lines, width, channels, to);
    } else {
      kept[0] = kept[1] = -1;
      BlendDown<kMaximum>(taps, x.From(top * p.x.input), p.x.input, channels, lines);
      BlendAcross<kMaximum>(p.x, channels, lines, to);
    }
    if (addend.data != nullptr) FinishRows({.addend = addend.From(row * width)}, width, channels, to);
  }
}

void ResampleSimd(const ResampleParams& params, Range rows, Rows x, Rows addend, MutableRows y, float* scratch) {
  if (params.maximum) return ResampleRows<true>(params, rows, x, addend, y, scratch);
  ResampleRows<false>(params, rows, x, addend, y, scratch);
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(ResampleSimd);

int64_t ResampleScratchSize(const ResampleParams& params, int threads) {
  return threads * RoundUp(std::max(params.x.input, 2 * params.x.output()) * params.channels, kCacheLine);
}

void Resample(const ResampleParams& params, Rows x, Rows addend, MutableRows y, float* scratch, ThreadPool& pool) {
  const int64_t row_cost =
      std::max(std::ssize(params.x.taps), params.x.output()) * RoundUp(params.channels, kCacheLine);
  ForEachShare(params.batch * params.y.output(), row_cost, pool, [&](Range rows, int64_t task) {
    HWY_DYNAMIC_DISPATCH(ResampleSimd)(params, rows, x, addend, y, scratch + task * ResampleScratchSize(params, 1));
  });
}

}  // namespace graphfuse::kernels
#endif
