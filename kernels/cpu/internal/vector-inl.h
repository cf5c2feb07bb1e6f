// Vectors of floats, and loops over arrays of any length. Highway includes this once for each target.
#if defined(GRAPHFUSE_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPHFUSE_KERNELS_VECTOR_INL_H
#undef GRAPHFUSE_KERNELS_VECTOR_INL_H
#else
#define GRAPHFUSE_KERNELS_VECTOR_INL_H
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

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

// Memory is read and written through one of these two. This one takes all the lanes.
struct AllLanes {
  HWY_INLINE explicit AllLanes(int64_t /*count*/ = kLanes) {}
  HWY_INLINE Vector Read(const float* from) const { return hn::LoadU(Tag(), from); }
  HWY_INLINE void Write(Vector v, float* to) const { hn::StoreU(v, Tag(), to); }
};

// The first `count` lanes. The others are read as zeros, and their memory is not touched.
#if HWY_MEM_OPS_MIGHT_FAULT
class SomeLanes {
 public:
  static constexpr bool kIsFast = false;

  HWY_INLINE explicit SomeLanes(int64_t count) : count_(count) {}
  HWY_INLINE Vector Read(const float* from) const { return count_ == kLanes ? AllLanes().Read(from) : Gather(from); }
  HWY_INLINE void Write(Vector v, float* to) const { count_ == kLanes ? AllLanes().Write(v, to) : Scatter(v, to); }

 private:
  HWY_NOINLINE Vector Gather(const float* from) const {
    float lanes[kLanes] = {};
    std::copy_n(from, count_, lanes);
    return AllLanes().Read(lanes);
  }
  HWY_NOINLINE void Scatter(Vector v, float* to) const {
    float lanes[kLanes];
    AllLanes().Write(v, lanes);
    std::copy_n(lanes, count_, to);
  }

  int64_t count_;
};
#else
class SomeLanes {
 public:
  static constexpr bool kIsFast = true;

  HWY_INLINE explicit SomeLanes(int64_t count) : mask_(hn::FirstN(Tag(), count)) {}
  HWY_INLINE Vector Read(const float* from) const { return hn::MaskedLoad(mask_, Tag(), from); }
  HWY_INLINE void Write(Vector v, float* to) const { hn::BlendedStore(v, mask_, Tag(), to); }

 private:
  hn::Mask<Tag> mask_;
};
#endif

// What the fastest loops are compiled for. Where that is AllLanes, a slower loop takes the last, partial vector.
using FastLanes = std::conditional_t<SomeLanes::kIsFast, SomeLanes, AllLanes>;

HWY_INLINE Vector Read(const float* from, int64_t count = kLanes) {
  return count == kLanes ? AllLanes().Read(from) : SomeLanes(count).Read(from);
}

HWY_INLINE void Write(Vector v, float* to, int64_t count = kLanes) {
  count == kLanes ? AllLanes().Write(v, to) : SomeLanes(count).Write(v, to);
}

HWY_INLINE float Total(Vector v) { return hn::GetLane(hn::SumOfLanes(Tag(), v)); }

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

// Quicker than a call of memcpy for a few vectors.
HWY_INLINE void CopyFloats(int64_t size, const float* x, float* y) {
  Map(size, x, y, [](Vector v) GF_VECTOR_LAMBDA { return v; });
}

// Calls visit(i, count, chain) for each vector of [0, size). The chains take turns, so that sums which are kept for
// each do not wait for one another.
constexpr int kChains = 4;
template <typename Visit>
HWY_INLINE void ForEachVectorInChains(int64_t size, const Visit& visit) {
  int64_t i = 0;
  for (; i + kChains * kLanes <= size; i += kChains * kLanes) {
    GF_UNROLL for (int chain = 0; chain < kChains; ++chain) visit(i + chain * kLanes, kLanes, chain);
  }
  ForEachVector(size - i, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA { visit(i + j, n, 0); });
}

class ChainedSum {
 public:
  HWY_INLINE ChainedSum() { GF_UNROLL for (Vector& sum : sums_) sum = Splat(0); }
  HWY_INLINE void Add(Vector term, int64_t count, int chain) {
    sums_[chain] = FirstOr(sums_[chain] + term, count, sums_[chain]);
  }
  HWY_INLINE Vector InEveryLane() const { return hn::SumOfLanes(Tag(), (sums_[0] + sums_[1]) + (sums_[2] + sums_[3])); }

 private:
  Vector sums_[kChains];
};

// The sum of term(i, count) over [0, size), in every lane.
template <typename Term>
HWY_INLINE Vector Sum(int64_t size, const Term& term) {
  ChainedSum sum;
  ForEachVectorInChains(size, [&](int64_t i, int64_t n, int chain) GF_VECTOR_LAMBDA { sum.Add(term(i, n), n, chain); });
  return sum.InEveryLane();
}

}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
