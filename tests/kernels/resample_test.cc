#include "graphfuse/kernels/cpu/resample.h"

#include <cmath>

#include "harness.h"

namespace graphfuse::kernels {
namespace {

// Each position has up to `window` adjacent taps.
ResampledAxis AxisOf(int64_t input, int64_t output, int64_t window) {
  ResampledAxis axis{input};
  for (int64_t i = 0; i < output; ++i) {
    axis.AddPosition();
    for (int64_t at = i * input / output, t = 0; t < window && at + t < input; ++t) {
      axis.taps.push_back({static_cast<int32_t>(at + t), 1.f / static_cast<float>(1 + t + i % 3)});
    }
  }
  return axis;
}

std::span<const ResampledAxis::Tap> TapsAt(const ResampledAxis& axis, int64_t i) {
  return std::span(axis.taps)
      .first(i + 1 < axis.output() ? axis.firsts[i + 1] : axis.taps.size())
      .subspan(axis.firsts[i]);
}

void CheckResample(const ResampleParams& p, int64_t spare_channels) {
  SCOPED_TRACE(testing::Message() << p.channels << " channels, " << p.y.input << " to " << p.y.output() << " rows");
  const int64_t stride = p.channels + spare_channels, pixels = p.batch * p.y.output() * p.x.output();
  const Fenced x(RandomFloats(p.batch * p.y.input * p.x.input * stride)), addend(RandomFloats(pixels * p.channels, 1));
  std::vector<Expected> expected;
  for (int64_t i = 0; i < pixels * p.channels; ++i) {
    const int64_t pixel = i / p.channels, row = pixel / p.x.output();
    double total = p.maximum ? std::numeric_limits<float>::lowest() : 0, size = std::abs(addend.floats()[i]);
    for (const auto [iy, wy] : TapsAt(p.y, row % p.y.output())) {
      for (const auto [ix, wx] : TapsAt(p.x, pixel % p.x.output())) {
        const double v = x.floats()[((row / p.y.output() * p.y.input + iy) * p.x.input + ix) * stride + i % p.channels];
        total = p.maximum ? std::max(total, v) : total + v * wy * wx, size += std::abs(v);
      }
    }
    expected.push_back({total + addend.floats()[i], 8 * kRounding * size});
  }
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
    const Scratch scratch(ResampleScratchSize(p, pool.threads()));
    Resample(p, {x.floats(), stride}, {addend.floats(), p.channels}, {y, p.channels}, scratch.floats(), pool);
  });
}

TEST(ResampleTest, ShrinksAndEnlarges) {
  for (const int64_t channels : {1, 2, 37}) {
    for (const int64_t window : {0, 1, 2, 3}) {
      for (const bool maximum : {false, true}) {
        CheckResample({2, channels, AxisOf(23, 11, window), AxisOf(40, 19, window), maximum}, window % 2);
        CheckResample({2, channels, AxisOf(7, 23, window), AxisOf(9, 31, window), maximum}, window / 2);
      }
    }
  }
}

TEST(ResampleTest, TakesEmptyImages) {
  CheckResample({0, 3, AxisOf(4, 2, 2), AxisOf(4, 2, 2)}, 0);
  CheckResample({2, 3, AxisOf(4, 2, 2), AxisOf(4, 0, 2)}, 0);
}

}  // namespace
}  // namespace graphfuse::kernels
