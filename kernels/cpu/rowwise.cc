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

void LayerNormSimd(const LayerNormParams& params, int64_t size, const float* x, float* y) {
  const Vector count = Splat(static_cast<float>(size));
  // The rounding of a large mean can rival the spread around it, so a second term holds what the first one missed.
  const Vector mean = Sum(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { return Read(x + i, n); }) / count;
  const Vector rest = Sum(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { return Read(x + i, n) - mean; }) / count;
  const auto centred = [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { return Read(x + i, n) - mean - rest; };
  const Vector squares =
      Sum(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { return centred(i, n) * centred(i, n); });
  const Vector scale = Splat(1) / hn::Sqrt(squares / count + Splat(params.epsilon));
  ForEachVector(size, [&, gamma = params.gamma, beta = params.beta](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
    Vector v = centred(i, n) * scale;
    if (gamma != nullptr) v = v * Read(gamma + i, n);
    if (beta != nullptr) v = v + Read(beta + i, n);
    Write(v, y + i, n);
  });
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(SoftmaxSimd);
HWY_EXPORT(LayerNormSimd);

void Softmax(int64_t rows, int64_t columns, const float* x, float* y, ThreadPool& pool) {
  ForEachShare(rows, columns * kExpCost, pool, [&](Range share) {
    HWY_DYNAMIC_DISPATCH(SoftmaxSimd)(share.size(), columns, x + share.begin * columns, y + share.begin * columns);
  });
}

void LayerNormRow(const LayerNormParams& params, int64_t size, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(LayerNormSimd)(params, size, x, y);
}

void LayerNorm(const LayerNormParams& params, int64_t rows, int64_t columns, const float* x, float* y,
               ThreadPool& pool) {
  constexpr int64_t kPasses = 4;
  ForEachShare(rows, columns * kPasses * kCopyCost, pool, [&](Range share) {
    for (int64_t i = share.begin; i < share.end; ++i) LayerNormRow(params, columns, x + i * columns, y + i * columns);
  });
}

}  // namespace graphfuse::kernels
#endif
