#include "graphfuse/kernels/cpu/rowwise.h"

#include <algorithm>
#include <cmath>

#include "harness.h"

namespace graphfuse::kernels {
namespace {

constexpr std::pair<int64_t, int64_t> kShapes[] = {{0, 5}, {5, 0}, {3, 1}, {4, 7}, {2, 16}, {131, 127}, {2, 5003}};

// Runs `kernel` both out of place and in place.
void CheckRows(const std::vector<Expected>& expected, const Floats& x,
               absl::FunctionRef<void(const float*, float*, ThreadPool&)> kernel) {
  const Fenced input(x);
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) { kernel(input.floats(), y, pool); });
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
    std::copy(x.begin(), x.end(), y);
    kernel(y, y, pool);
  });
}

void CheckSoftmax(int64_t rows, int64_t columns, const Floats& x) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns);
  std::vector<Expected> expected;
  for (auto row = x.begin(); row != x.end(); row += columns) {
    const double largest = *std::max_element(row, row + columns);
    double sum = 0;
    for (int64_t j = 0; j < columns; ++j) sum += std::exp(row[j] - largest);
    for (int64_t j = 0; j < columns; ++j) {
      // The subtraction's rounding grows with the distance; then come the sum, and exp above and below the line.
      const double roundings = std::min(largest - row[j], 104.0) + static_cast<double>(columns) + 4 * kUnaryUlps;
      const double y = std::exp(row[j] - largest) / sum;
      expected.push_back({y, y * roundings * kRounding + kUnaryUlps * std::numeric_limits<float>::denorm_min()});
    }
  }
  CheckRows(expected, x, [&](const float* from, float* y, ThreadPool& pool) { Softmax(rows, columns, from, y, pool); });
}

void CheckLayerNorm(int64_t rows, int64_t columns, const Floats& x) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns);
  const Fenced gamma(RandomFloats(columns, 1)), beta(RandomFloats(columns));
  std::vector<Expected> exact(x.size());
  std::transform(x.begin(), x.end(), exact.begin(), [](float v) { return Expected{v, 0}; });
  for (const LayerNormParams& params :
       {LayerNormParams{gamma.floats(), beta.floats()}, LayerNormParams{gamma.floats(), nullptr, 1e-12f},
        LayerNormParams{nullptr, beta.floats(), 0.5f}, LayerNormParams{}}) {
    CheckRows(ReferenceLayerNorm(params, columns, exact), x,
              [&](const float* from, float* y, ThreadPool& pool) { LayerNorm(params, rows, columns, from, y, pool); });
  }
}

// Rows of 19 with a NaN, +inf or -inf in the first or the last place, and one row without.
Floats NonFiniteRows() {
  constexpr size_t kColumns = 19;
  Floats x = RandomFloats(7 * kColumns);
  for (size_t row = 0; const float value : {kNan, kInfinity, -kInfinity}) {
    x[row * kColumns] = x[(row + 2) * kColumns - 1] = value;
    row += 2;
  }
  return x;
}

TEST(SoftmaxTest, TakesOddAndEmptyShapes) {
  for (const auto& [rows, columns] : kShapes) CheckSoftmax(rows, columns, RandomFloats(rows * columns, 0, 3));
}

TEST(SoftmaxTest, TakesLargeMeansAndSpreads) {
  for (const float mean : {-1e4f, 1e4f}) CheckSoftmax(9, 21, RandomFloats(189, mean, 40));
}

TEST(SoftmaxTest, TakesMasksAsThePlainFormulaDoes) {
  for (const float mask : {-kInfinity, std::numeric_limits<float>::lowest()}) {
    CheckSoftmax(3, 3, {mask, mask, mask, 1, mask, 2, mask, 3e38f, mask});
  }
}

TEST(SoftmaxTest, KeepsNonFiniteValuesToTheirRows) { CheckSoftmax(7, 19, NonFiniteRows()); }

TEST(LayerNormTest, TakesOddAndEmptyShapes) {
  for (const auto& [rows, columns] : kShapes) CheckLayerNorm(rows, columns, RandomFloats(rows * columns));
}

TEST(LayerNormTest, IsAccurateAroundALargeMean) {
  for (const float mean : {1e3f, -1e6f}) CheckLayerNorm(5, 77, RandomFloats(385, mean));
}

TEST(LayerNormTest, GivesZerosForAConstantRow) {
  const Floats x(77, 1234.567f);
  ExpectEverywhere(std::vector(x.size(), Expected{0, 0}), [&](ThreadPool& pool, float* y) {
    LayerNorm({.epsilon = 1e-12f}, 1, std::ssize(x), x.data(), y, pool);
  });
}

TEST(LayerNormTest, KeepsNonFiniteValuesToTheirRows) { CheckLayerNorm(7, 19, NonFiniteRows()); }

TEST(SoftmaxTest, TakesAMiddleAxis) {
  constexpr int64_t kOuter = 3, kLength = 5, kInner = 1'003;
  Floats x = RandomFloats(kOuter * kLength * kInner, 0, 3);
  x[1] = kNan, x[kInner + 2] = -kInfinity;
  std::vector<Expected> expected(x.size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    double sum = 0;
    for (int64_t k = 0; k < kLength; ++k)
      sum += std::exp(double{x[(i / kInner / kLength * kLength + k) * kInner + i % kInner]});
    const double y = std::exp(double{x[i]}) / sum;
    // The difference from the largest is below 32, and rounds by up to 16 units.
    expected[i] = {y, (2 * (16 + kUnaryUlps) + kLength) * kRounding * y};
  }
  const Fenced input(x);
  ExpectEverywhere(expected,
                   [&](ThreadPool& pool, float* y) { Softmax(kOuter, kLength, kInner, input.floats(), y, pool); });
}

TEST(LayerNormTest, AddsASkipAndNeedNotCentre) {
  constexpr int64_t kRows = 300, kColumns = 77, kSkipRows = 3;
  const Fenced x(RandomFloats(kRows * kColumns, 2)), skip(RandomFloats(kSkipRows * kColumns)),
      gamma(RandomFloats(kColumns, 1));
  std::vector<Expected> sums(kRows * kColumns), expected(sums.size());
  std::vector<double> squares(kRows);
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i].value = x.floats()[i] + skip.floats()[i % (kSkipRows * kColumns)];
    squares[i / kColumns] += sums[i].value * sums[i].value / kColumns;
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    const double y = sums[i].value / std::sqrt(squares[i / kColumns] + 0.25) * gamma.floats()[i % kColumns];
    expected[i] = {y, kColumns * kRounding * std::abs(y)};
  }
  const auto run = [&](ThreadPool& pool, float* y, float* sum) {
    AddLayerNorm({gamma.floats(), nullptr, 0.25f, /*centres=*/false},
                 {kRows, kColumns, x.floats(), skip.floats(), kSkipRows, y, sum}, pool);
  };
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) { run(pool, y, nullptr); });
  ExpectEverywhere(sums, [&](ThreadPool& pool, float* sum) { run(pool, Floats(sums.size()).data(), sum); });
}

}  // namespace
}  // namespace graphfuse::kernels
