#include "graphfuse/kernels/cpu/attention.h"

#include <algorithm>
#include <cmath>

#include "harness.h"

namespace graphfuse::kernels {
namespace {

constexpr float kLowest = std::numeric_limits<float>::lowest();

// Its tensors are [batch, tokens, heads * size].
struct AttentionCase {
  AttentionCase(int64_t batch, int64_t heads, int64_t group, int64_t queries, int64_t keys, int64_t key_size,
                int64_t value_size)
      : p{batch, heads, group, queries, keys, key_size, value_size},
        q(RandomFloats(batch * queries * heads * key_size)),
        k(RandomFloats(batch * keys * heads / group * key_size, 0.1f)),
        v(RandomFloats(batch * keys * heads / group * value_size, 0.2f)) {
    const auto strides = [](int64_t tokens, int64_t count, int64_t size) {
      return HeadStrides{tokens * count * size, size, count * size};
    };
    p.q = strides(queries, heads, key_size), p.k = strides(keys, heads / group, key_size);
    p.v = strides(keys, heads / group, value_size), p.y = strides(queries, heads, value_size);
    p.scale = 0.3f;
  }

  // `entry` takes the batch, the query and the key. A bool mask is false where it is not 0.
  void Mask(MaskKind kind, bool by_head, bool by_query, absl::FunctionRef<float(int64_t, int64_t, int64_t)> entry) {
    const int64_t rows = by_query ? p.queries : 1, heads = by_head ? p.heads : 1;
    p.mask_kind = kind, p.mask = {heads * rows * p.keys, by_head ? rows * p.keys : 0, by_query ? p.keys : 0};
    mask.resize(p.batch * p.mask.batch);
    for (int64_t i = 0; i < std::ssize(mask); ++i) mask[i] = entry(i / p.mask.batch, i / p.keys % rows, i % p.keys);
  }

  AttentionParams p;
  Floats q, k, v, mask;
};

int64_t At(const HeadStrides& strides, int64_t batch, int64_t head, int64_t token) {
  return batch * strides.batch + head * strides.head + token * strides.token;
}

// The weights of one query, and a bound on their relative error.
std::pair<std::vector<double>, double> ReferenceWeights(const AttentionCase& c, int64_t b, int64_t h, int64_t i) {
  const AttentionParams& p = c.p;
  std::vector<double> scores(p.keys), errors(p.keys);
  for (int64_t j = 0; j < p.keys; ++j) {
    for (int64_t d = 0; d < p.key_size; ++d) {
      const double term = double{p.scale} * c.q[At(p.q, b, h, i) + d] * c.k[At(p.k, b, h / p.group, j) + d];
      scores[j] += term, errors[j] += std::abs(term) * static_cast<double>(p.key_size + 2) * kRounding;
    }
    const float entry = c.mask.empty() ? 0 : c.mask[At(p.mask, b, h, i) + j];
    const double low = p.mask_kind == MaskKind::kFloat ? entry : p.mask_value;
    if (entry != 0) scores[j] = p.mask_kind == MaskKind::kBoolFills ? low : scores[j] + low;
    if (p.causal && j > i + p.keys - p.queries) scores[j] -= kInfinity;
  }
  const double largest = *std::ranges::max_element(scores);
  double sum = 0, error = 0;
  for (int64_t j = 0; j < p.keys; ++j) {
    // The least float swallows a score in float64 too.
    const double size = scores[j] == kLowest ? 0 : std::abs(scores[j]);
    sum += scores[j] = std::exp(scores[j] - largest);
    if (scores[j] > 0) error = std::max(error, errors[j] + 4 * kRounding * size);
  }
  for (double& weight : scores) weight = std::isnan(sum) && p.zero_nan_weights ? 0 : weight / sum;
  return {scores, 2 * error + (2 * static_cast<double>(p.keys) + kUnaryUlps) * kRounding};
}

void CheckAttention(const AttentionCase& c) {
  const AttentionParams& p = c.p;
  SCOPED_TRACE(testing::Message() << p.queries << " queries, " << p.keys << " keys, mask "
                                  << static_cast<int>(p.mask_kind));
  std::vector<Expected> expected;
  for (int64_t row = 0; row < p.batch * p.queries * p.heads; ++row) {
    const int64_t b = row / p.heads / p.queries, h = row % p.heads;
    const auto [weights, error] = ReferenceWeights(c, b, h, row / p.heads % p.queries);
    for (int64_t d = 0; d < p.value_size; ++d) {
      Expected& y = expected.emplace_back();
      for (int64_t j = 0; j < p.keys; ++j) {
        const double term = weights[j] * c.v[At(p.v, b, h / p.group, j) + d];
        y.value += term, y.tolerance += error * std::abs(term);
      }
    }
  }
  std::vector<std::byte> flags(c.mask.size());
  std::ranges::transform(c.mask, flags.begin(), [](float entry) { return std::byte{entry == 0}; });
  const Fenced q(c.q), k(c.k), v(c.v), mask(p.mask_kind == MaskKind::kFloat ? std::as_bytes(std::span(c.mask)) : flags);
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
    const Scratch scratch(AttentionScratchSize(p, pool.threads()));
    Attention(p, {q.floats(), k.floats(), v.floats(), mask.data(), y, scratch.floats()}, pool);
  });
}

TEST(AttentionTest, TakesOddSizesAndGroupedHeads) {
  CheckAttention({2, 6, 3, 37, 141, 15, 35});
  CheckAttention({1, 1, 1, 70, 70, 32, 32});
  CheckAttention({3, 2, 1, 1, 9, 8, 5});
  CheckAttention({1, 2, 1, 5, 1, 1, 1});
  CheckAttention({0, 2, 1, 5, 3, 4, 4});
  CheckAttention({2, 2, 1, 0, 3, 4, 4});
}

TEST(AttentionTest, TakesEachKindOfMask) {
  for (const MaskKind kind : {MaskKind::kFloat, MaskKind::kBoolAdds, MaskKind::kBoolFills}) {
    for (const float low : {-kInfinity, kLowest, -1e4f, -2.f}) {
      AttentionCase c(3, 2, 1, 37, 45, 8, 8);
      c.p.mask_value = low;
      // Padded on the right, on the left, and with holes.
      c.Mask(kind, false, false, [&](int64_t b, int64_t, int64_t j) {
        return (b == 0 ? j > 20 : b == 1 ? j < 9 : j % 3 == 0) ? low : 0;
      });
      CheckAttention(c);
      c.Mask(kind, low == kLowest, true, [&](int64_t, int64_t i, int64_t j) { return std::abs(i - j) > 3 ? low : 0; });
      CheckAttention(c);
    }
  }
}

TEST(AttentionTest, KeepsManySmallWeightsBesideALargeOne) {
  // Each of the other weights is below half a unit in the last place of the first.
  constexpr int64_t kKeys = 4096;
  AttentionCase c(1, 1, 1, 1, kKeys, 1, 2);
  c.q = {0};
  c.Mask(MaskKind::kFloat, false, false, [](int64_t, int64_t, int64_t j) { return j == 0 ? 0 : -17; });
  std::ranges::fill(c.v, 1);
  for (int64_t j = 1; j < kKeys; ++j) c.v[2 * j] = 0;
  // At most the first part of each sum is lost, where a running sum would lose all 4095.
  const double small = std::exp(-17.0), tolerance = 128 * small + 128 * kRounding;
  ExpectEverywhere({{1 / (1 + (kKeys - 1) * small), tolerance}, {1, tolerance}}, [&](ThreadPool& pool, float* y) {
    const Scratch scratch(AttentionScratchSize(c.p, pool.threads()));
    Attention(c.p, {c.q.data(), c.k.data(), c.v.data(), c.mask.data(), y, scratch.floats()}, pool);
  });
}

TEST(AttentionTest, AddsABias) {
  AttentionCase c(2, 3, 1, 33, 20, 8, 8);
  c.Mask(MaskKind::kFloat, true, true, [](int64_t, int64_t, int64_t) { return 0; });
  c.mask = RandomFloats(std::ssize(c.mask), 0, 3);
  CheckAttention(c);
}

TEST(AttentionTest, HidesTheFuture) {
  for (const int64_t keys : {20, 70, 99}) {
    AttentionCase c(2, 2, 2, 70, keys, 8, 8);
    c.p.causal = true;
    CheckAttention(c);
    c.Mask(MaskKind::kFloat, false, false, [](int64_t b, int64_t, int64_t j) { return j < 5 * b ? kLowest : 0; });
    CheckAttention(c);
  }
}

TEST(AttentionTest, TreatsAWhollyMaskedRowAsStated) {
  for (const float low : {-kInfinity, kLowest}) {
    for (const bool zeros : {false, true}) {
      AttentionCase c(1, 2, 1, 9, 12, 8, 8);
      c.p.zero_nan_weights = zeros;
      c.Mask(MaskKind::kFloat, false, true, [&](int64_t, int64_t i, int64_t j) { return i == 4 || j > 7 ? low : 0; });
      CheckAttention(c);
    }
  }
}

TEST(AttentionTest, SkipsNoKeyThatCouldMatter) {
  AttentionCase masked(1, 1, 1, 40, 40, 4, 4), causal = masked;
  masked.Mask(MaskKind::kFloat, false, false, [](int64_t, int64_t, int64_t j) { return j > 7 ? -1e4f : 0; });
  causal.p.causal = true;
  for (const AttentionCase& base : {masked, causal}) {
    for (const float odd : {kNan, kInfinity}) {
      AttentionCase c = base;
      c.v.back() = odd;
      CheckAttention(c);
    }
    AttentionCase c = base;
    c.k.back() = kNan;
    CheckAttention(c);
  }
  // This key's score outweighs the mask.
  std::ranges::fill(masked.q, 1);
  masked.k.back() = 1e5f;
  CheckAttention(masked);
}

}  // namespace
}  // namespace graphfuse::kernels
