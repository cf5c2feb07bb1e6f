// Vectors of floats, and loops over arrays of any length. Highway includes this once for each target.
#if defined(GRAPHFUSE_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPHFUSE_KERNELS_VECTOR_INL_H
#undef GRAPHFUSE_KERNELS_VECTOR_INL_H
#else
#define GRAPHFUSE_KERNELS_VECTOR_INL_H
#endif

#include <algorithm>
#include <cstdint>

#include "graphfuse/kernels/cpu/internal/targets.h"
#include "hwy/highway.h"

// Goes after the parameters of a lambda that handles vectors.
#define GF_VECTOR_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr int64_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector Splat(float x) { return hn::Set(Tag(), x); }

// The first `count` lanes from memory, and zeros. Touches nothing beyond them.
HWY_INLINE Vector Read(const float* from, int64_t count = kLanes) {
  if (count == kLanes) return hn::LoadU(Tag(), from);
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kLanes] = {};
  std::copy_n(from, count, lanes);
  return hn::LoadU(Tag(), lanes);
#else
  return hn::MaskedLoad(hn::FirstN(Tag(), count), Tag(), from);
#endif
}

// Stores the first `count` lanes. Touches nothing beyond them.
HWY_INLINE void Write(Vector v, float* to, int64_t count = kLanes) {
  if (count == kLanes) return hn::StoreU(v, Tag(), to);
#if HWY_MEM_OPS_MIGHT_FAULT
  float lanes[kLanes];
  hn::StoreU(v, Tag(), lanes);
  std::copy_n(lanes, count, to);
#else
  hn::BlendedStore(v, hn::FirstN(Tag(), count), Tag(), to);
#endif
}

// The first `count` lanes of `v`, and the others of `rest`.
HWY_INLINE Vector FirstOr(Vector v, int64_t count, Vector rest) {
  return count == kLanes ? v : hn::IfThenElse(hn::FirstN(Tag(), count), v, rest);
}

// Calls visit(i, count) for each vector of [0, size). The last, partial one goes through the same arithmetic as the
// others, so an element's result does not depend on where an array is cut.
template <typename Visit>
HWY_INLINE void ForEachVector(int64_t size, const Visit& visit) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) visit(i, kLanes);
  if (kLanes > 1 && i < size) visit(i, size % kLanes);
}

// y = function(x).
template <typename Function>
HWY_INLINE void Map(int64_t size, const float* x, float* y, const Function& function) {
  ForEachVector(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { Write(function(Read(x + i, n)), y + i, n); });
}

// The sum of term(i, count) over [0, size), in every lane.
template <typename Term>
HWY_INLINE Vector Sum(int64_t size, const Term& term) {
  Vector sum = Splat(0);
  ForEachVector(size, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA { sum = FirstOr(sum + term(i, n), n, sum); });
  return hn::SumOfLanes(Tag(), sum);
}

}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
