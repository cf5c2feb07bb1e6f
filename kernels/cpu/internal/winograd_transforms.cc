#include "graphfuse/kernels/cpu/internal/winograd_transforms.h"

#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/winograd_transforms.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, a, -a, b, -b and infinity. These round a third as much as the usual 1 and 2, and
// their powers are still exact.
constexpr float kA = 0.625f, kB = 1.5f, kAA = kA * kA, kBB = kB * kB;

HWY_INLINE Vector Plus(Vector sum, float factor, Vector term) { return hn::MulAdd(Splat(factor), term, sum); }

// g0 + g1 x + g2 x^2 at each point.
HWY_INLINE void EvaluateTaps(Vector g0, Vector g1, Vector g2, Vector (&u)[kPoints]) {
  const Vector even_a = Plus(g0, kAA, g2), even_b = Plus(g0, kBB, g2);
  u[0] = g0, u[5] = g2;
  u[1] = Plus(even_a, kA, g1), u[2] = Plus(even_a, -kA, g1), u[3] = Plus(even_b, kB, g1), u[4] = Plus(even_b, -kB, g1);
}

// Weighs the pixels by the coefficients of the polynomial that vanishes at all the other points.
HWY_INLINE void MixPixels(const Vector (&d)[kPoints], Vector (&v)[kPoints]) {
  const Vector even_a = Plus(d[4], -kBB, d[2]), odd_a = Plus(d[3], -kBB, d[1]);
  const Vector even_b = Plus(d[4], -kAA, d[2]), odd_b = Plus(d[3], -kAA, d[1]);
  v[0] = Plus(Plus(d[4], -kAA - kBB, d[2]), kAA * kBB, d[0]);
  v[1] = Plus(even_a, kA, odd_a), v[2] = Plus(even_a, -kA, odd_a);
  v[3] = Plus(even_b, kB, odd_b), v[4] = Plus(even_b, -kB, odd_b);
  v[5] = Plus(Plus(d[5], -kAA - kBB, d[3]), kAA * kBB, d[1]);
}

// Output i weighs each product by its point to the power of i, over that polynomial's value there.
HWY_INLINE void MixProducts(const Vector (&m)[kPoints], Vector (&y)[kTileSide]) {
  constexpr double kAtA = 1 / (2.0 * kAA * (kAA - kBB)), kAtB = 1 / (2.0 * kBB * (kBB - kAA));
  const Vector even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
  y[0] = Plus(Plus(even_b * Splat(kAtB), kAtA, even_a), 1 / (kAA * kBB), m[0]);
  y[1] = Plus(odd_b * Splat(kAtB * kB), kAtA * kA, odd_a);
  y[2] = Plus(even_b * Splat(kAtB * kBB), kAtA * kAA, even_a);
  y[3] = Plus(Plus(m[5], kAtB * kBB * kB, odd_b), kAtA * kAA * kA, odd_a);
}

void TransformInputSimd(const TilePixels& pixels, const TilePixels& next, int64_t channels, MutableRows to) {
  for (int64_t c = 0; c < channels; c += kLanes) {
    const SomeLanes lanes(std::min(kLanes, channels - c));
    Vector across[kPoints][kPoints], d[kPoints], v[kPoints];
    GF_UNROLL for (int i = 0; i < kPoints; ++i) {
      GF_UNROLL for (int j = 0; j < kPoints; ++j) d[j] = lanes.Read(pixels[i * kPoints + j] + c);
      // Its first two columns are mostly this tile's last.
      GF_UNROLL for (int j = kPoints - kTileSide; j < kPoints; ++j) Prefetch(AddressOf(next[i * kPoints + j], c));
      MixPixels(d, across[i]);
    }
    GF_UNROLL for (int j = 0; j < kPoints; ++j) {
      GF_UNROLL for (int i = 0; i < kPoints; ++i) d[i] = across[i][j];
      MixPixels(d, v);
      GF_UNROLL for (int i = 0; i < kPoints; ++i) Write(v[i], to.row(i * kPoints + j) + c);
    }
  }
}

template <int kPoint>
HWY_INLINE void TransformWeightsAt(std::array<const float*, kWindowSide * kWindowSide> taps, int64_t size,
                                   MutableRows to) {
  for (int64_t i = 0; i < size; i += kLanes) {
    Vector down[kWindowSide][kPoints], u[kPoints];
    GF_UNROLL for (int j = 0; j < kWindowSide; ++j) {
      EvaluateTaps(Read(taps[j] + i), Read(taps[kWindowSide + j] + i), Read(taps[2 * kWindowSide + j] + i), down[j]);
    }
    EvaluateTaps(down[0][kPoint], down[1][kPoint], down[2][kPoint], u);
    GF_UNROLL for (int j = 0; j < kPoints; ++j) Write(u[j], to.row(j) + i);
  }
}

void TransformWeightsSimd(const std::array<const float*, kWindowSide * kWindowSide>& taps, int64_t depth, int point,
                          MutableRows to) {
  const int64_t size = depth * kPanelColumns;
  switch (point) {
    case 0: return TransformWeightsAt<0>(taps, size, to);
    case 1: return TransformWeightsAt<1>(taps, size, to);
    case 2: return TransformWeightsAt<2>(taps, size, to);
    case 3: return TransformWeightsAt<3>(taps, size, to);
    case 4: return TransformWeightsAt<4>(taps, size, to);
    default: return TransformWeightsAt<5>(taps, size, to);
  }
}

void TransformOutputSimd(Rows sums, Range columns, const TilePlace& place, const Epilogue& epilogue, MutableRows y) {
  for (int64_t c = 0; c < columns.size(); c += kLanes) {
    Vector down[kPoints][kTileSide], m[kPoints], out[kTileSide];
    GF_UNROLL for (int j = 0; j < kPoints; ++j) {
      GF_UNROLL for (int i = 0; i < kPoints; ++i) m[i] = Read(sums.row(i * kPoints + j) + c);
      MixProducts(m, down[j]);
    }
    for (int64_t i = 0; i < place.height; ++i) {
      // Two tiles to the right.
      const int64_t ahead = place.pixel + i * place.pitch + 2 * kTileSide;
      GF_UNROLL for (int j = 0; j < kTileSide; ++j)
          Prefetch(AddressOf(y.data, (ahead + j) * y.stride + columns.begin + c));
      GF_UNROLL for (int j = 0; j < kPoints; ++j) m[j] = down[j][i];
      MixProducts(m, out);
      Tile<kTileSide, 1, SomeLanes> tile(place.width, SomeLanes(std::min(kLanes, columns.size() - c)));
      tile.Update([&](Vector, int j, int) GF_VECTOR_LAMBDA { return out[j]; });
      tile.Finish(epilogue, place.pixel + i * place.pitch, columns.begin + c, y);
    }
  }
}

HWY_INLINE Vector Weighed(const float* x, const float* factors, int64_t j, int64_t count) {
  return hn::Abs(Read(x + j, count)) * Read(factors + j, count);
}

void WeighRowsSimd(Rows x, int64_t rows, int64_t columns, const float* factors, RowWeight* weights) {
  for (int64_t i = 0; i < rows; ++i) {
    Vector sum = Splat(0);
    int64_t terms = 0;
    ForEachVector(columns, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA {
      const Vector term = Weighed(x.row(i), factors, j, n);
      sum = sum + term, terms += hn::CountTrue(Tag(), term > Splat(0));
    });
    weights[i] = {Total(sum), static_cast<float>(terms)};
  }
}

void WeighColumnsSimd(Rows x, int64_t rows, int64_t columns, float* totals) {
  std::fill_n(totals, columns, 0.f);
  for (int64_t i = 0; i < rows; ++i) {
    ForEachVector(columns, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA {
      Write(Read(totals + j, n) + hn::Abs(Read(x.row(i) + j, n)), totals + j, n);
    });
  }
}

int64_t CountBelowSimd(Rows x, int64_t rows, int64_t columns, const float* factors, float limit) {
  int64_t count = 0;
  for (int64_t i = 0; i < rows; ++i) {
    ForEachVector(columns, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA {
      count += hn::CountTrue(Tag(), FirstOr(Weighed(x.row(i), factors, j, n), n, Splat(limit)) < Splat(limit));
    });
  }
  return count;
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(TransformInputSimd);
HWY_EXPORT(TransformWeightsSimd);
HWY_EXPORT(TransformOutputSimd);
HWY_EXPORT(WeighRowsSimd);
HWY_EXPORT(WeighColumnsSimd);
HWY_EXPORT(CountBelowSimd);

void TransformInput(const TilePixels& pixels, const TilePixels& next, int64_t channels, MutableRows to) {
  HWY_DYNAMIC_DISPATCH(TransformInputSimd)(pixels, next, channels, to);
}

void TransformWeights(const std::array<const float*, kWindowSide * kWindowSide>& taps, int64_t depth, int point,
                      MutableRows to) {
  HWY_DYNAMIC_DISPATCH(TransformWeightsSimd)(taps, depth, point, to);
}

void TransformOutput(Rows sums, Range columns, const TilePlace& place, const Epilogue& epilogue, MutableRows y) {
  const StagedEpilogue stages(epilogue);
  HWY_DYNAMIC_DISPATCH(TransformOutputSimd)(sums, columns, place, stages.first, y);
  for (int64_t i = 0; stages.second && i < place.height; ++i) {
    const int64_t pixel = place.pixel + i * place.pitch;
    FinishRows(stages.second->From(pixel, columns.begin), place.width, columns.size(), y.From(pixel, columns.begin));
  }
}

void WeighRows(Rows x, int64_t rows, int64_t columns, const float* factors, RowWeight* weights) {
  HWY_DYNAMIC_DISPATCH(WeighRowsSimd)(x, rows, columns, factors, weights);
}

void WeighColumns(Rows x, int64_t rows, int64_t columns, float* totals) {
  HWY_DYNAMIC_DISPATCH(WeighColumnsSimd)(x, rows, columns, totals);
}

int64_t CountBelow(Rows x, int64_t rows, int64_t columns, const float* factors, float limit) {
  return HWY_DYNAMIC_DISPATCH(CountBelowSimd)(x, rows, columns, factors, limit);
}

}  // namespace graphfuse::kernels
#endif
