#include "graphfuse/kernels/cuda/attention.h"

#include <cmath>

#include "harness.h"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int64_t kBatches = 2, kHeads = 4;

struct Case {
  int64_t queries, keys, size, value_size = size, group = 1;
  bool causal = false, zeros_for_nan = false;
  std::optional<Element> mask;
  bool mask_by_query = false, fills = false;
  double low = -kInfinity;  // What masks a score.
};

// Holes everywhere. The second batch is wholly masked, or with a mask for each query, every fifth row.
Array MaskFor(const Case& c) {
  if (!c.mask) return {};
  const int64_t rows = kBatches * (c.mask_by_query ? c.queries : 1);
  Doubles mask = Random(rows * c.keys);
  for (int64_t i = 0; double& x : mask) {
    const bool masked = x < -0.3 || i / c.keys % 5 == 1 || (c.keys > 128 && i % c.keys < 70);
    x = *c.mask == Element::kBool ? !masked : masked ? c.low : x;
    ++i;
  }
  return {*c.mask, mask};
}

class AttentionTest : public ForEachFloat {
 protected:
  // q and y are [batch, token, head, size], and k and v are [batch, head, token, size].
  void Expect(const Case& c) {
    const Element e = GetParam();
    const int64_t key_heads = kHeads / c.group;
    const Array q(e, Random(kBatches * kHeads * c.queries * c.size)),
        k(e, Random(kBatches * key_heads * c.keys * c.size)),
        v(e, Random(kBatches * key_heads * c.keys * c.value_size)), mask = MaskFor(c);
    const auto by_token = [&](int64_t size) { return HeadStrides{c.queries * kHeads * size, size, kHeads * size}; };
    const auto by_head = [&](int64_t size) { return HeadStrides{key_heads * c.keys * size, c.keys * size, size}; };
    const HeadStrides mask_strides = c.mask_by_query ? HeadStrides{c.queries * c.keys, 0, c.keys} : HeadStrides{c.keys};
    AttentionArgs a{e,
                    kBatches,
                    kHeads,
                    c.queries,
                    c.keys,
                    c.size,
                    c.value_size,
                    c.group,
                    q.data(),
                    k.data(),
                    v.data(),
                    nullptr,
                    by_token(c.size),
                    by_head(c.size),
                    by_head(c.value_size),
                    by_token(c.value_size),
                    2 / std::sqrt(c.size + 1.f),
                    {mask.data(), c.mask.value_or(Element::kF32), mask_strides, 1, static_cast<float>(c.low), c.fills},
                    c.causal,
                    c.zeros_for_nan};

    std::vector<Expected> expected;
    for (int64_t row = 0; row < kBatches * c.queries * kHeads; ++row) {
      const int64_t batch = row / kHeads / c.queries, query = row / kHeads % c.queries;
      const int64_t first_key = (batch * key_heads + row % kHeads / c.group) * c.keys;
      Doubles weights(c.keys);
      double peak = -kInfinity, total = 0;
      for (int64_t key = 0; double& score : weights) {
        for (int64_t d = 0; d < c.size; ++d) score += a.scale * q[row * c.size + d] * k[(first_key + key) * c.size + d];
        const double held = mask[batch * mask_strides.batch + query * mask_strides.token + key];
        score = c.mask != Element::kBool ? score + held : held != 0 ? score : c.fills ? c.low : score + c.low;
        if (c.causal && key > query + c.keys - c.queries) score = -kInfinity;
        peak = std::max(peak, score), ++key;
      }
      for (double& weight : weights) total += weight = std::exp(weight - peak);
      for (int64_t d = 0; d < c.value_size; ++d) {
        double sum = 0, size = 0;
        for (int64_t key = 0; key < c.keys; ++key) {
          const double term = weights[key] / total * v[(first_key + key) * c.value_size + d];
          sum += term, size += std::fabs(term);
        }
        // The weights are rounded to the element, and the scores to float32.
        const double relative = Rounding() + 1e-5 + (std::fabs(peak) < 1e9 ? 0x1p-23 * std::fabs(peak) : 0);
        expected.push_back(std::isnan(sum) && c.zeros_for_nan ? Expected{0, 0} : Expected{sum, size * relative + 1e-6});
      }
    }
    for (const Device& device : Devices()) {
      const Array y = Array::Poisoned(e, std::ssize(expected));
      a.y = y.data();
      Must(Attention(device, a, nullptr));
      EXPECT_TRUE(y.Holds(expected)) << fmt::format("sm_{}: {} queries, {} keys, size {}, mask {} {} {} {}",
                                                    device.capability, c.queries, c.keys, c.size,
                                                    static_cast<int>(a.mask.element), c.mask_by_query, c.fills, c.low);
    }
  }
};
GF_FOR_EACH_FLOAT(AttentionTest);

TEST_P(AttentionTest, Sizes) {
  for (const int64_t size : {1, 7, 8, 32, 40, 64, 80, 128, 136}) Expect({67, 200, size});
  Expect({1, 1, 64});
  Expect({128, 64, 64});
  Expect({.queries = 3, .keys = 1100, .size = 32, .mask = Element::kF32});
  Expect({9, 70, 16, 72});
}

TEST_P(AttentionTest, EmptySizes) {
  Expect({0, 5, 64});
  Expect({5, 0, 64});
  Expect({5, 5, 0, 8});
}

TEST_P(AttentionTest, CausalWithGroupedHeads) {
  for (const auto& [queries, keys] : {std::pair{130, 130}, {1, 77}, {70, 200}, {150, 20}})
    Expect({.queries = queries, .keys = keys, .size = 64, .group = 2, .causal = true});
}

TEST_P(AttentionTest, MasksAndWhollyMaskedRows) {
  for (const bool by_query : {false, true}) {
    Case c{.queries = 66, .keys = 133, .size = 32, .mask_by_query = by_query};
    for (const Element mask : {Element::kF32, Element::kBool}) {
      for (const double low : {-kInfinity, -1e4, static_cast<double>(std::numeric_limits<float>::lowest())}) {
        c.mask = mask, c.low = low, c.zeros_for_nan = false, c.fills = false;
        Expect(c);
        c.zeros_for_nan = true, c.fills = mask == Element::kBool;
        Expect(c);
      }
    }
    c.mask = GetParam(), c.low = -1e4, c.fills = false;
    Expect(c);
  }
}

}  // namespace
}  // namespace graphfuse::kernels::cuda
