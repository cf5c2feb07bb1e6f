#include "graphfuse/kernels/cpu/rowwise.h"

#include <limits>

#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/internal/serial.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/rowwise.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// In every lane. May skip a NaN.
HWY_INLINE Vector Largest(int64_t size, const float* x) {
  Vector largest = Splat(-std::numeric_limits<float>::infinity());
  ForEachVector(size, [&](int64_t i, int64_t n)
                          GF_VECTOR_LAMBDA { largest = FirstOr(hn::Max(Read(x + i, n), largest), n, largest); });
  return hn::MaxOfLanes(Tag(), largest);
}

// A NaN reaches the whole row through the sum, whatever Largest made of it.
void SoftmaxSimd(int64_t rows, int64_t size, const float* x, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += size, y += size) {
    const Vector largest = Largest(size, x);
    const Vector sum = Sum(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
      const Vector weight = ExpOfBounded(Widen(Read(x + i, n) - largest));
      Write(weight, y + i, n);
      return weight;
    });
    const Vector scale = Splat(1) / sum;
    Map(size, y, y, [&](Vector weight) GF_VECTOR_LAMBDA { return weight * scale; });
  }
}

// Over `length` elements that are `stride` apart, for `size` adjacent lanes.
void SoftmaxAcrossSimd(int64_t length, int64_t stride, int64_t size, const float* x, float* y) {
  const int64_t end = length * stride;
  ForEachVector(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
    Vector largest = Read(x + i, n), sum = Splat(0);
    for (int64_t k = i + stride; k < end; k += stride) largest = hn::Max(Read(x + k, n), largest);
    for (int64_t k = i; k < end; k += stride) {
      const Vector weight = ExpOfBounded(Widen(Read(x + k, n) - largest));
      Write(weight, y + k, n);
      sum = sum + weight;
    }
    const Vector scale = Splat(1) / sum;
    for (int64_t k = i; k < end; k += stride) Write(Read(y + k, n) * scale, y + k, n);
  });
}

// What a row's elements are shifted and scaled by. The rounding of a large mean can rival the spread around it, so
// `rest` holds what `mean` missed.
struct Moments {
  float mean, rest, scale;
};

HWY_INLINE Moments MomentsOf(const LayerNormParams& params, int64_t size, const float* x, float mean) {
  ChainedSum differences, squares;
  ForEachVectorInChains(size, [&](int64_t i, int64_t n, int chain) GF_VECTOR_LAMBDA {
    const Vector difference = Read(x + i, n) - Splat(mean);
    differences.Add(difference, n, chain), squares.Add(difference * difference, n, chain);
  });
  const Vector count = Splat(static_cast<float>(size));
  const Vector rest = params.centres ? differences.InEveryLane() / count : Splat(0);
  Vector variance = squares.InEveryLane() / count;
  // The correction is negligible unless the row is nearly constant, and then it would cancel, so it is made term by
  // term.
  if (hn::GetLane(rest * rest) > hn::GetLane(variance) * 0x1p-24f) {
    const auto centred = [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { return Read(x + i, n) - Splat(mean) - rest; };
    variance = Sum(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { return centred(i, n) * centred(i, n); }) / count;
  }
  return {mean, hn::GetLane(rest), hn::GetLane(Splat(1) / hn::Sqrt(variance + Splat(params.epsilon)))};
}

// A few rows go through each stage together, which hides the latency of the sums between the stages.
void AddLayerNormSimd(const LayerNormParams& params, const AddLayerNormArgs& args, Range rows) {
  constexpr int64_t kMostRows = 8, kCachedFloats = 2048;
  const int64_t size = args.columns, step = std::clamp<int64_t>(kCachedFloats / size, 1, kMostRows);
  float* const sums = args.sum != nullptr ? args.sum : args.y;
  const float *const source = args.skip != nullptr ? sums : args.x, *const gamma = params.gamma,
                     *const beta = params.beta;
  for (int64_t top = rows.begin; top < rows.end; top += step) {
    const int64_t count = std::min(step, rows.end - top);
    Moments moments[kMostRows];
    for (int64_t r = 0; r < count; ++r) {
      const float* x = args.x + (top + r) * size;
      const float* skip = args.skip != nullptr ? args.skip + (top + r) % args.skip_rows * size : nullptr;
      float* sum = sums + (top + r) * size;
      const Vector total = Sum(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
        Vector v = Read(x + i, n);
        if (skip != nullptr) Write(v = v + Read(skip + i, n), sum + i, n);
        return v;
      });
      moments[r].mean = params.centres ? hn::GetLane(total) / static_cast<float>(size) : 0;
    }
    for (int64_t r = 0; r < count; ++r)
      moments[r] = MomentsOf(params, size, source + (top + r) * size, moments[r].mean);
    for (int64_t r = 0; r < count; ++r) {
      const Vector mean = Splat(moments[r].mean), rest = Splat(moments[r].rest), scale = Splat(moments[r].scale);
      const float* x = source + (top + r) * size;
      float* y = args.y + (top + r) * size;
      ForEachVector(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
        Vector v = (Read(x + i, n) - mean - rest) * scale;
        if (gamma != nullptr) v = v * Read(gamma + i, n);
        if (beta != nullptr) v = v + Read(beta + i, n);
        Write(v, y + i, n);
      });
    }
  }
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(SoftmaxSimd);
HWY_EXPORT(SoftmaxAcrossSimd);
HWY_EXPORT(AddLayerNormSimd);

void Softmax(int64_t rows, int64_t columns, const float* x, float* y, ThreadPool& pool) {
  ForEachShare(rows, columns * kExpCost, pool, [&](Range share) {
    HWY_DYNAMIC_DISPATCH(SoftmaxSimd)(share.size(), columns, x + share.begin * columns, y + share.begin * columns);
  });
}

void Softmax(int64_t outer, int64_t length, int64_t inner, const float* x, float* y, ThreadPool& pool) {
  if (inner == 1) return Softmax(outer, length, x, y, pool);
  ForEachShare(outer * inner, length * kExpCost, pool, [&](Range share) {
    ForEachRun(share, inner, [&](int64_t index, Range lanes) {
      const int64_t offset = index * length * inner + lanes.begin;
      HWY_DYNAMIC_DISPATCH(SoftmaxAcrossSimd)(length, inner, lanes.size(), x + offset, y + offset);
    });
  });
}

void AddLayerNormRows(const LayerNormParams& params, const AddLayerNormArgs& args, Range rows) {
  HWY_DYNAMIC_DISPATCH(AddLayerNormSimd)(params, args, rows);
}

void AddLayerNorm(const LayerNormParams& params, const AddLayerNormArgs& args, ThreadPool& pool) {
  constexpr int64_t kPasses = 3;
  ForEachShare(args.rows, args.columns * kPasses * kCopyCost, pool,
               [&](Range share) { AddLayerNormRows(params, args, share); });
}

void LayerNorm(const LayerNormParams& params, int64_t rows, int64_t columns, const float* x, float* y,
               ThreadPool& pool) {
  AddLayerNorm(params, {.rows = rows, .columns = columns, .x = x, .y = y}, pool);
}

}  // namespace graphfuse::kernels
#endif
