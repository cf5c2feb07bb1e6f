#include "graphfuse/kernels/cpu/reduce.h"

#include <cmath>

#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/reduce.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// Each lane of `count` rows, folded into one. The chains take turns, so that no step waits for the one before.
template <typename Op>
HWY_INLINE Vector FoldDown(const float* x, int64_t stride, int64_t count, int64_t lanes, float neutral, const Op& op) {
  Vector totals[kChains];
  GF_UNROLL for (Vector& total : totals) total = Splat(neutral);
  for (; count >= kChains; count -= kChains) {
    GF_UNROLL for (Vector& total : totals) total = op(total, Read(x, lanes)), x += stride;
  }
  for (; count > 0; --count, x += stride) totals[0] = op(totals[0], Read(x, lanes));
  return op(op(totals[0], totals[1]), op(totals[2], totals[3]));
}

template <typename Op>
HWY_INLINE void Fold(Rows x, int64_t rows, int64_t columns, float* y, float neutral, const Op& op) {
  if (x.stride == 1) {
    const int64_t rest = rows % kLanes;
    Vector total = FoldDown(x.data, kLanes, rows / kLanes, kLanes, neutral, op);
    if (rest > 0) total = op(total, FirstOr(Read(x.data + rows - rest, rest), rest, Splat(neutral)));
    float lanes[kLanes];
    Write(total, lanes);
    for (int64_t half = kLanes / 2; half > 0; half /= 2) Write(total = op(total, Read(lanes + half, half)), lanes);
    *y = hn::GetLane(total);
    return;
  }
  // So many rows at a time stay in the first cache from one vector of columns to the next.
  constexpr int64_t kBand = 32;
  for (int64_t top = 0; top < rows; top += kBand) {
    ForEachVector(columns, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA {
      const Vector band = FoldDown(x.row(top) + j, x.stride, std::min(kBand, rows - top), n, neutral, op);
      Write(top > 0 ? op(Read(y + j, n), band) : band, y + j, n);
    });
  }
}

// y = the rows of x folded into one, and divided by `divisor`.
void FoldSimd(ReduceOp op, Rows x, int64_t rows, int64_t columns, float divisor, float* y) {
  if (op == ReduceOp::kMax) {
    Fold(x, rows, columns, y, -INFINITY, [](Vector a, Vector b) GF_VECTOR_LAMBDA { return Larger(a, b); });
  } else if (op == ReduceOp::kMin) {
    Fold(x, rows, columns, y, INFINITY, [](Vector a, Vector b) GF_VECTOR_LAMBDA { return Smaller(a, b); });
  } else {
    Fold(x, rows, columns, y, 0, [](Vector a, Vector b) GF_VECTOR_LAMBDA { return a + b; });
  }
  if (divisor != 1) Map(columns, y, y, [=](Vector total) GF_VECTOR_LAMBDA { return total / Splat(divisor); });
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {
namespace {

HWY_EXPORT(FoldSimd);

// A long axis is cut into parts, which threads can share and whose sums round less. The cuts depend only on the shape.
int64_t PartsOf(const ReduceParams& params) {
  constexpr int64_t kPartSize = 8 << 10, kLeastRows = 16, kMostParts = 256;
  const int64_t parts = std::min({params.length * params.inner / kPartSize, params.length / kLeastRows, kMostParts});
  return std::max<int64_t>(parts - parts % 2, 1);
}

}  // namespace

int64_t ReduceScratchSize(const ReduceParams& params) {
  return PartsOf(params) > 1 ? params.outer * PartsOf(params) * params.inner : 0;
}

void Reduce(const ReduceParams& params, Rows x, MutableRows y, float* scratch, ThreadPool& pool) {
  const auto fold = [&](Rows from, int64_t length, int64_t parts, float divisor, MutableRows to) {
    ForEachShare(params.outer * parts, length / parts * params.inner * kCopyCost, pool, [&](Range share) {
      for (int64_t i = share.begin; i < share.end; ++i) {
        const Range rows = Piece({i / parts * length, (i / parts + 1) * length}, i % parts, parts);
        HWY_DYNAMIC_DISPATCH(FoldSimd)(params.op, from.From(rows.begin), rows.size(), params.inner, divisor, to.row(i));
      }
    });
  };
  const int64_t parts = PartsOf(params);
  const MutableRows partial{scratch, params.inner};
  if (parts > 1) fold(x, params.length, parts, 1, partial);
  fold(parts > 1 ? partial : x, parts > 1 ? parts : params.length, 1,
       params.op == ReduceOp::kMean ? static_cast<float>(params.length) : 1, y);
}

}  // namespace graphfuse::kernels
#endif
