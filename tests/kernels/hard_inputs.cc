#include "hard_inputs.h"

#include <cmath>
#include <iostream>

namespace graphfuse::kernels {
namespace {

// From 1e-6 to 1e6, in no order.
float Wide(int64_t i) { return std::pow(10.f, static_cast<float>(i * 37 % 101) * 0.12f - 6); }

float Same(float x, int64_t, int64_t) { return x; }

constexpr HardInput kHardInputs[] = {
    {"even", Same, Same},
    {"features from 1e-6 to 1e6, and weights to match", [](float x, int64_t, int64_t k) { return x * Wide(k); },
     [](float w, int64_t k, int64_t) { return w / Wide(k); }},
    {"uneven features", [](float x, int64_t, int64_t k) { return x * Wide(k); }, Same},
    {"uneven rows and columns", [](float x, int64_t i, int64_t) { return x * Wide(i); },
     [](float w, int64_t, int64_t j) { return w * Wide(j); }},
    {"rows that differ a little", [](float x, int64_t i, int64_t) { return i % 29 == 0 ? 9 * x : x; }, Same},
    {"outliers", [](float x, int64_t i, int64_t k) { return i % 31 == 0 && k == 5 ? 1e6f : x; }, Same},
    {"small outliers", [](float x, int64_t i, int64_t k) { return i % 31 == 0 && k == 5 ? 400 : x; }, Same},
    {"two outliers in one pair", [](float x, int64_t, int64_t k) { return k == 3 || k == 19 ? 40 : x; }, Same},
    {"relu", [](float x, int64_t, int64_t) { return std::max(x, 0.f); }, Same},
    {"mostly zeros", [](float x, int64_t, int64_t) { return x > 2 ? x : 0; }, Same},
    {"a large mean", [](float x, int64_t, int64_t) { return x + 1000; }, Same},
    {"zero and one-hot rows", [](float x, int64_t i, int64_t k) { return i < 70 ? float(i == 9 && k == 5) : x; }, Same},
    {"infinity and NaN",
     [](float x, int64_t i, int64_t k) { return k != 5    ? x
                                                : i == 9  ? kInfinity
                                                : i == 70 ? kNan
                                                          : 1; }, Same},
    {"0/1 weights", Same, [](float w, int64_t, int64_t) { return float(w > 0); }},
    {"an identity", Same, [](float, int64_t k, int64_t j) { return float(k == j); }},
    {"columns of zeros", Same, [](float w, int64_t, int64_t j) { return j % 7 == 0 ? 0 : w; }},
    {"an infinite weight", Same,
     [](float w, int64_t k, int64_t j) { return k == 3 && j == 4 && w > 0 ? kInfinity : w; }},
    {"the input's mass on zero weights", [](float x, int64_t, int64_t k) { return k % 7 != 0 ? x * 1e-6f : x; },
     [](float w, int64_t k, int64_t j) { return k % 7 == 0 && j < 9 ? 0 : w; }},
};

}  // namespace

std::span<const HardInput> HardInputs() { return kHardInputs; }

void ExpectNearPlainError(std::string_view name, const std::vector<Expected>& exact, const std::vector<double>& sizes,
                          const Floats& fast, const Floats& plain) {
  constexpr double kFactor = 10;
  SCOPED_TRACE(name);
  double norm[2] = {}, worst[2] = {};
  for (size_t i = 0; i < exact.size(); ++i) {
    if (!std::isfinite(exact[i].value) || !std::isfinite(plain[i])) {
      ASSERT_TRUE(fast[i] == plain[i] || (std::isnan(fast[i]) && std::isnan(plain[i]))) << "element " << i;
      continue;
    }
    for (const int method : {0, 1}) {
      const double error = std::abs((method == 0 ? plain : fast)[i] - exact[i].value);
      norm[method] += error * error;
      if (error != 0) worst[method] = std::max(error / sizes[i], worst[method]);
    }
  }
  EXPECT_LE(std::sqrt(norm[1]), kFactor * std::sqrt(norm[0]));
  EXPECT_LE(worst[1], kFactor * worst[0]);
  if (norm[0] > 0)
    std::cout << name << ": " << std::sqrt(norm[1] / norm[0]) << ", at worst " << worst[1] / worst[0] << "\n";
}

}  // namespace graphfuse::kernels
