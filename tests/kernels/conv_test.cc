#include "graphfuse/kernels/cpu/conv.h"

#include <cmath>

#include "graphfuse/kernels/cpu/internal/winograd.h"
#include "hard_inputs.h"

namespace graphfuse::kernels {
namespace {

ConvAxis AxisOf(int64_t input, int64_t window, int64_t stride, int64_t dilation, int64_t pad) {
  return {input, (input + 2 * pad - (window - 1) * dilation - 1) / stride + 1, stride, dilation, pad};
}

struct ConvCase {
  FilterShape filter;
  int64_t batch = 1, height, width, stride = 1, dilation = 1;
  int64_t pad = std::min(filter.height, filter.width) / 2;
  int64_t spare_channels = 0;  // That follow each pixel of x.
  ConvGeometry geometry = {batch, AxisOf(height, filter.height, stride, dilation, pad),
                           AxisOf(width, filter.width, stride, dilation, pad)};
  bool transposed = false;
  Floats x = RandomFloats(batch * height * width * (filter.inputs + spare_channels), 0.3f);
  Floats w = RandomFloats(filter.taps() * filter.inputs * filter.group_outputs(), 0, 0.2f);

  int64_t x_stride() const { return filter.inputs + spare_channels; }
};

// The tolerance is that of a plain sum, and `sizes` are the sums of its terms' sizes.
std::vector<Expected> ReferenceConv(const ConvCase& c, std::vector<double>* sizes = nullptr) {
  const FilterShape& f = c.filter;
  const ConvGeometry& g = c.geometry;
  const auto source = [&](const ConvAxis& axis, int64_t position, int64_t tap) -> int64_t {
    if (!c.transposed) return position * axis.stride + tap * axis.dilation - axis.pad;
    const int64_t reach = position + axis.pad - tap * axis.dilation;
    return reach % axis.stride == 0 ? reach / axis.stride : -1;
  };
  std::vector<Expected> y;
  for (int64_t i = 0; i < g.pixels() * f.outputs; ++i) {
    const int64_t pixel = i / f.outputs, j = i % f.outputs, row = pixel / g.x.output;
    double sum = 0, size = 0;
    for (int64_t tap = 0; tap < f.taps(); ++tap) {
      const int64_t iy = source(g.y, row % g.y.output, tap / f.width),
                    ix = source(g.x, pixel % g.x.output, tap % f.width);
      if (iy < 0 || iy >= g.y.input || ix < 0 || ix >= g.x.input) continue;
      const float* from = &c.x[((row / g.y.output * g.y.input + iy) * g.x.input + ix) * c.x_stride()];
      for (int64_t k = 0; k < f.group_inputs(); ++k) {
        const int64_t channel = j / f.group_outputs() * f.group_inputs() + k;
        const int64_t pair =
            c.transposed ? channel * f.group_outputs() + j % f.group_outputs() : j * f.group_inputs() + k;
        const double term = double{from[channel]} * c.w[pair * f.taps() + tap];
        sum += term, size += std::abs(term);
      }
    }
    y.push_back({sum, static_cast<double>(f.taps() * f.group_inputs() + 2) * kRounding * size});
    if (sizes != nullptr) sizes->push_back(size);
  }
  return y;
}

ConvFilter Pack(const ConvCase& c, ThreadPool& pool, Steps steps = Steps::kOfOne) {
  return {Fenced(c.w, /*slack=*/1).data(), c.filter, steps, pool};
}

void RunConv(const ConvCase& c, const Epilogue& epilogue, Steps steps, ThreadPool& pool, float* y) {
  const Fenced x(c.x);
  const auto run = [&](const auto& filter, auto kernel) {
    const Scratch scratch(ConvScratchSize(filter, c.geometry, pool.threads()));
    kernel(filter, c.geometry, {{x.floats(), c.x_stride()}, epilogue, {y, c.filter.outputs}, scratch.floats()}, pool);
  };
  if (c.transposed) return run(TransposedFilter(Fenced(c.w, /*slack=*/1).data(), c.filter, pool), ConvTranspose);
  run(Pack(c, pool, steps), Conv);
}

void CheckConv(const ConvCase& c, std::optional<UnaryFunction> activation = UnaryFunction{UnaryOp::kHardSwish}) {
  SCOPED_TRACE(testing::Message() << c.filter.inputs << " to " << c.filter.outputs << " channels, window "
                                  << c.filter.height << " x " << c.filter.width << ", image " << c.height << " x "
                                  << c.width << ", stride " << c.stride << ", dilation " << c.dilation);
  const FullEpilogue full(c.geometry.pixels(), c.filter.outputs, activation);
  ExpectEverywhere(full.Apply(ReferenceConv(c)),
                   [&](ThreadPool& pool, float* y) { RunConv(c, full.epilogue(), Steps::kOfOne, pool, y); });
}

bool UsesWinograd(const ConvCase& c) { return WinogradPays(Pack(c, *MakeThreadPool(1)), c.geometry); }

TEST(ConvTest, TakesPointwiseFilters) {
  CheckConv({.filter = {19, 45, 1, 1}, .batch = 2, .height = 9, .width = 11, .spare_channels = 3});
  CheckConv({.filter = {100, 97, 1, 1}, .height = 13, .width = 11});
  CheckConv({.filter = {19, 45, 1, 1}, .height = 9, .width = 11, .stride = 2});
  CheckConv({.filter = {5, 7, 1, 1}, .height = 3, .width = 4, .pad = 2});
}

TEST(ConvTest, TakesAnyWindow) {
  for (const int64_t inputs : {1, 3, 17}) {
    CheckConv({.filter = {inputs, 35, 3, 3}, .batch = 2, .height = 19, .width = 23, .stride = 2});
    CheckConv({.filter = {inputs, 8, 7, 7}, .height = 5, .width = 3});
    CheckConv({.filter = {inputs, 8, 2, 3}, .height = 9, .width = 8, .dilation = 2, .pad = 5});
    CheckConv({.filter = {inputs, 8, 1, 4}, .height = 1, .width = 300, .spare_channels = 2});
  }
  CheckConv({.filter = {100, 97, 3, 3}, .height = 9, .width = 9, .stride = 2});
}

TEST(ConvTest, TakesGroups) {
  CheckConv({.filter = {12, 18, 3, 3, 3}, .batch = 2, .height = 9, .width = 11});
  CheckConv({.filter = {4, 8, 3, 3, 4}, .height = 9, .width = 11});
}

TEST(ConvTest, TakesDepthwiseFilters) {
  for (const int64_t window : {1, 3, 4, 5, 7}) {
    for (const int64_t stride : {1, 2, 3}) {
      CheckConv({.filter = {19, 19, window, window, 19}, .batch = 2, .height = 7, .width = 41, .stride = stride});
    }
    CheckConv({.filter = {8, 8, window, window, 8}, .height = 2, .width = 2, .spare_channels = 1});
  }
  CheckConv({.filter = {40, 40, 3, 3, 40}, .height = 21, .width = 20, .dilation = 2, .pad = 7});
}

TEST(ConvTest, AppliesEachActivation) {
  for (const UnaryFunction activation : {UnaryFunction{UnaryOp::kRelu},
                                         {UnaryOp::kClip, -1, 2},
                                         {UnaryOp::kLeakyRelu, 0.1f},
                                         {UnaryOp::kHardSigmoid, 0.2f, 0.5f},
                                         {UnaryOp::kSilu}}) {
    CheckConv({.filter = {5, 37, 3, 3}, .height = 5, .width = 6}, activation);
    CheckConv({.filter = {21, 21, 3, 3, 21}, .height = 5, .width = 6}, activation);
    CheckConv({.filter = {32, 37, 3, 3}, .height = 12, .width = 11}, activation);
  }
}

TEST(ConvTest, TakesAnEmptyBatch) {
  for (const int64_t groups : {1, 32})
    CheckConv({.filter = {32, 32, 3, 3, groups}, .batch = 0, .height = 9, .width = 9});
}

TEST(WinogradTest, TakesEveryEdgeOfItsBlocks) {
  for (const ConvCase& c :
       {ConvCase{.filter = {33, 45, 3, 3}, .batch = 2, .height = 21, .width = 26, .spare_channels = 1},
        ConvCase{.filter = {70, 150, 3, 3}, .height = 13, .width = 14, .pad = 0},
        ConvCase{.filter = {24, 32, 5, 5}, .height = 15, .width = 16},
        ConvCase{.filter = {24, 32, 9, 8}, .height = 11, .width = 12}}) {
    EXPECT_TRUE(UsesWinograd(c));
    CheckConv(c);
  }
}

TEST(WinogradTest, StaysNearThePlainErrorOnHardInputs) {
  const ConvCase even{.filter = {64, 64, 3, 3}, .height = 24, .width = 24};
  ASSERT_TRUE(UsesWinograd(even));
  for (const HardInput& hard : HardInputs()) {
    ConvCase c = even;
    const int64_t channels = c.filter.inputs;
    for (int64_t i = 0; i < std::ssize(c.x); ++i) c.x[i] = hard.input(c.x[i], i / channels, i % channels);
    for (int64_t i = 0; i < std::ssize(c.w); ++i) c.w[i] = hard.weight(c.w[i], i / 9 % channels, i / 9 / channels);
    std::vector<double> sizes;
    const std::vector<Expected> exact = ReferenceConv(c, &sizes);
    Floats fast(exact.size()), plain(exact.size());
    RunConv(c, {}, Steps::kOfOne, *MakeThreadPool(1), fast.data());
    RunConv(c, {}, Steps::kStridedOrDilated, *MakeThreadPool(1), plain.data());
    ExpectNearPlainError(hard.name, exact, sizes, fast, plain);
  }
}

TEST(FusedPointwiseTest, RunsADepthwiseConvFirst) {
  for (const int64_t channels : {19, 100}) {
    const ConvCase first{
        .filter = {channels, channels, 5, 5, channels}, .batch = 2, .height = 19, .width = 21, .stride = 2};
    const ConvCase second{.filter = {channels, 99, 1, 1}, .batch = 2, .height = 10, .width = 11};
    const FullEpilogue inner(220, channels, UnaryFunction{UnaryOp::kRelu}), outer(220, 99, std::nullopt);
    // The two convs have tests of their own, and together they must give the same bits.
    ExpectSameEverywhere(
        220 * 99,
        [&](ThreadPool& pool, float* y) {
          ConvCase fed = second;
          RunConv(first, inner.epilogue(), Steps::kOfOne, pool, fed.x.data());
          RunConv(fed, outer.epilogue(), Steps::kOfOne, pool, y);
        },
        [&](ThreadPool& pool, float* y) {
          const ConvFilter pointwise = Pack(second, pool);
          const Scratch scratch(FusedPointwiseScratchSize(pointwise, pool.threads()));
          SeparableConv(Pack(first, pool), inner.epilogue(), pointwise, first.geometry,
                        {{first.x.data(), channels}, outer.epilogue(), {y, 99}, scratch.floats()}, pool);
        });
  }
}

TEST(FusedPointwiseTest, GatesEachImage) {
  const ConvCase c{.filter = {19, 45, 1, 1}, .batch = 3, .height = 9, .width = 7};
  const Floats gate = RandomFloats(3 * 19);
  ConvCase gated = c;
  for (size_t i = 0; i < c.x.size(); ++i) gated.x[i] *= gate[i / (63 * 19) * 19 + i % 19];
  ExpectEverywhere(ReferenceConv(gated), [&](ThreadPool& pool, float* y) {
    const ConvFilter filter = Pack(c, pool);
    const Scratch scratch(FusedPointwiseScratchSize(filter, pool.threads()));
    GatedConv({gate.data(), 19}, filter, c.geometry, {{c.x.data(), 19}, {}, {y, 45}, scratch.floats()}, pool);
  });
}

TEST(ConvTransposeTest, TakesWindowsThatTileOverlapOrLeaveGaps) {
  const auto check = [](FilterShape filter, int64_t width, int64_t stride, int64_t dilation, int64_t pad) {
    const auto axis = [&](int64_t input, int64_t window) {
      return ConvAxis{input, (input - 1) * stride + (window - 1) * dilation + 1 - 2 * pad, stride, dilation, pad};
    };
    CheckConv({.filter = filter,
               .batch = 2,
               .height = 5,
               .width = width,
               .stride = stride,
               .dilation = dilation,
               .geometry = {2, axis(5, filter.height), axis(width, filter.width)},
               .transposed = true});
  };
  check({24, 19, 2, 2}, 131, 2, 1, 0);
  check({24, 1, 2, 2}, 9, 2, 1, 0);
  check({6, 9, 4, 3, 3}, 131, 2, 1, 1);
  check({5, 7, 2, 2}, 6, 3, 2, 0);
  check({5, 7, 3, 3}, 6, 1, 1, 2);
}

}  // namespace
}  // namespace graphfuse::kernels
