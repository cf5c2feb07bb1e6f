// Norms, activations and rotary embedding.
#include <cmath>

#include "graphfuse/kernels/cuda/activation.h"
#include "graphfuse/kernels/cuda/rotary.h"
#include "harness.h"

namespace graphfuse::kernels::cuda {
namespace {

using RowwiseTest = ForEachFloat;
GF_FOR_EACH_FLOAT(RowwiseTest);

// Few and many rows, at the edges of each way to hold a row.
constexpr std::pair<int64_t, int64_t> kShapes[] = {
    {0, 8},     {3, 0},   {1, 1},     {1, 768},   {5, 7},     {3, 1001},   {2, 4096},   {3, 8200},
    {2, 20000}, {601, 8}, {603, 384}, {533, 520}, {531, 768}, {529, 1024}, {529, 1032}, {530, 4096}};

TEST_P(RowwiseTest, Norms) {
  const Element e = GetParam();
  for (const auto& [rows, columns] : kShapes) {
    for (const int form : {0, 1, 2, 3}) {
      SCOPED_TRACE(fmt::format("{}x{}, form {}", rows, columns, form));
      const bool full = form == 1, rms = form == 2, large_mean = form == 3;
      const int64_t skip_rows = full ? (rows + 1) / 2 : rms ? rows : 0;
      const Array x(e, Random(rows * columns, large_mean ? 2000 : 0, 3)), skip(e, Random(skip_rows * columns));
      const Array bias(e, Random(full * columns)), gamma(e, Random((full || rms) * columns)),
          beta(e, Random(full * columns));
      const Array y = Array::Poisoned(e, rows * columns), sum = Array::Poisoned(e, full * rows * columns);
      const Norm norm{gamma.data(), beta.data(), 1e-5f, rms};
      Must(Normalize(device_, x.data(),
                     {e, rows, columns, bias.data(), full, skip.data(), skip_rows, norm, y.data(), sum.data()},
                     nullptr));
      std::vector<Expected> sums;
      for (int64_t i = 0; i < rows * columns; ++i) {
        const double shifted = x[i] + bias[i % columns];
        const double value =
            (full ? std::max(shifted, 0.0) : shifted) + (skip.empty() ? 0 : skip[i % (skip_rows * columns)]);
        // Only in float32 does the kernel correct the rounding of a large mean.
        sums.push_back(
            {value, large_mean ? (e == Element::kF32 ? 0 : 5e-4) : 0x1p-23 * (std::fabs(shifted) + std::fabs(value))});
      }
      EXPECT_TRUE(sum.Holds(full ? sums : std::vector<Expected>()));
      EXPECT_TRUE(y.Holds(Normalized(sums, columns, gamma, beta, norm)));
    }
  }
}

TEST_P(RowwiseTest, Lookups) {
  const Element e = GetParam();
  for (const auto& [rows, columns] : kShapes) {
    SCOPED_TRACE(fmt::format("{}x{}", rows, columns));
    Doubles picks(rows);
    for (int64_t i = 0; i < rows; ++i) picks[i] = i * 7 % 22 - 11;
    const Array words(e, Random(11 * columns)), kinds(e, Random(3 * columns)), addend(e, Random(columns)),
        gamma(e, Random(columns));
    const Array word_ids(Element::kI64, picks), kind_ids(Element::kI32, {2, 1}), stray(Element::kI32, {0});
    const Array y = Array::Poisoned(e, rows * columns);
    const Lookup lookups[] = {{words.data(), 11, word_ids.data(), rows},
                              {kinds.data(), 3, kind_ids.data(), 2, Element::kI32, 1}};
    const NormArgs args{.element = e,
                        .rows = rows,
                        .columns = columns,
                        .skip = addend.data(),
                        .skip_rows = 1,
                        .norm = {gamma.data()},
                        .y = y.data()};
    Must(NormalizeLookups(device_, lookups, static_cast<int*>(stray.data()), args, nullptr));
    std::vector<Expected> sums;
    for (int64_t i = 0; i < rows * columns; ++i) {
      const int64_t row = i / columns, j = i % columns, word = (static_cast<int64_t>(picks[row]) + 11) % 11;
      sums.push_back({words[word * columns + j] + (row % 2 == 0 ? kinds[2 * columns + j] : 0) + addend[j], 0x1p-21});
    }
    EXPECT_TRUE(y.Holds(Normalized(sums, columns, gamma, {}, args.norm)));
    EXPECT_TRUE(stray.Holds({{0, 0}}));
  }
}

TEST_P(RowwiseTest, AnIdOutsideItsTableIsReportedAndNotRead) {
  for (const double id : {4.0, -5.0, 1e15}) {
    const Array table(GetParam(), Random(32)), ids(Element::kI64, {id}), stray(Element::kI32, {0}),
        y = Array::Poisoned(GetParam(), 8);
    const Lookup lookups[] = {{table.data(), 4, ids.data(), 1}};
    Must(NormalizeLookups(device_, lookups, static_cast<int*>(stray.data()),
                          {.element = GetParam(), .rows = 1, .columns = 8, .y = y.data()}, nullptr));
    EXPECT_TRUE(stray.Holds({{1, 0}}));
    EXPECT_TRUE(y.Holds(std::vector(8, Expected{0, 0})));
  }
}

TEST_P(RowwiseTest, Activations) {
  const Element e = GetParam();
  for (const auto& [rows, columns] : {std::pair<int64_t, int64_t>{0, 8}, {1, 1}, {5, 7}, {1, 768}, {67, 264}}) {
    for (const Activation activation :
         {Activation::kNone, Activation::kRelu, Activation::kGelu, Activation::kGeluTanh, Activation::kSilu}) {
      for (const int64_t halves : {1, 2}) {
        SCOPED_TRACE(fmt::format("{}x{}x{}, activation {}", rows, halves, columns, static_cast<int>(activation)));
        Doubles values = Random(rows * halves * columns, 0, 3);
        if (rows > 1) values[0] = kNan, values[1] = 100, values[2] = -100, values[3] = 0;
        const Array x(e, values), bias(e, Random(halves * columns)), skip(e, Random(2 * columns)),
            y = Array::Poisoned(e, rows * columns);
        Must((halves == 2 ? GatedActivation : BiasActivation)(
            device_, {e, rows, columns, x.data(), bias.data(), activation, skip.data(), 2, y.data()}, nullptr));
        std::vector<Expected> expected;
        for (int64_t i = 0; i < rows * columns; ++i) {
          const int64_t j = i % columns, at = (i - j) * halves + j;
          const double gate = halves == 2 ? x[at + columns] + bias[j + columns] : 1, shifted = x[at] + bias[j];
          const auto [value, tolerance] = Activated(activation, {shifted, 0x1p-22 * std::fabs(shifted)});
          expected.push_back({value * gate + skip[i % (2 * columns)], tolerance * std::fabs(gate)});
        }
        EXPECT_TRUE(y.Holds(expected));
      }
    }
  }
}

TEST_P(RowwiseTest, RotaryEmbedding) {
  const Element e = GetParam();
  for (const auto& [tokens, size] : {std::pair<int64_t, int64_t>{0, 64}, {1, 2}, {5, 10}, {37, 64}}) {
    for (const bool interleaved : {false, true}) {
      SCOPED_TRACE(fmt::format("{}x{}, {}", tokens, size, interleaved));
      const int64_t count = tokens * size * 2 * 3;
      const Array x(e, Random(count)), cos(e, Random(2 * tokens * size)), sin(e, Random(2 * tokens * size)),
          y = Array::Poisoned(e, count);
      Must(RotaryEmbedding(
          device_, {e, 2, 3, tokens, size, x.data(), cos.data(), sin.data(), tokens, 0, 1, interleaved, y.data()},
          nullptr));
      std::vector<Expected> expected;
      for (int64_t i = 0; i < count; ++i) {
        const int64_t angle = i / (3 * tokens * size) * tokens * size + i % (tokens * size),
                      gap = interleaved ? 1 : size / 2;
        const double own = x[i] * cos[angle], turned = (i / gap % 2 == 0 ? -x[i + gap] : x[i - gap]) * sin[angle];
        expected.push_back({own + turned, 0x1p-23 * (std::fabs(own) + std::fabs(turned))});
      }
      EXPECT_TRUE(y.Holds(expected));
    }
  }
}

}  // namespace
}  // namespace graphfuse::kernels::cuda
