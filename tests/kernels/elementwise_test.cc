#include "graphfuse/kernels/cpu/elementwise.h"

#include <algorithm>
#include <bit>

#include "harness.h"

namespace graphfuse::kernels {
namespace {

void CheckUnary(const Floats& x) {
  const Fenced input(x);
  for (const UnaryOp op :
       {UnaryOp::kRelu, UnaryOp::kGelu, UnaryOp::kGeluTanh, UnaryOp::kSilu, UnaryOp::kSigmoid, UnaryOp::kTanh,
        UnaryOp::kExp, UnaryOp::kErf, UnaryOp::kHardSwish, UnaryOp::kSqrt, UnaryOp::kReciprocal, UnaryOp::kAbs}) {
    SCOPED_TRACE(testing::Message() << "op " << static_cast<int>(op) << ", size " << x.size());
    std::vector<Expected> expected(x.size());
    std::transform(x.begin(), x.end(), expected.begin(), [&](float v) { return ReferenceUnary(op, v); });
    ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) { Unary(op, std::ssize(x), input.floats(), y, pool); });
  }
}

TEST(UnaryTest, IsAccurateAtEveryMagnitude) {
  constexpr uint32_t kCount = 65'521, kStep = UINT32_MAX / kCount;
  Floats x(kCount);
  for (uint32_t i = 0; i < kCount; ++i) x[i] = std::bit_cast<float>(i * kStep);
  CheckUnary(x);
}

TEST(UnaryTest, IsAccurateWhereTheFunctionsBendAndFade) {
  for (const float spread : {1.f, 6.f, 60.f}) CheckUnary(RandomFloats(20'011, 0, spread));
}

TEST(UnaryTest, HandlesSpecialValues) {
  using Limits = std::numeric_limits<float>;
  for (const float x : {0.f, kInfinity, kNan, Limits::max(), Limits::min(), Limits::denorm_min(), 88.72f, 88.73f}) {
    CheckUnary({x, -x});
  }
}

TEST(UnaryTest, HandlesEveryTail) {
  for (int64_t size = 0; size <= 33; ++size) CheckUnary(RandomFloats(size));
}

TEST(AffineTest, RoundsAfterEachStepInPlace) {
  for (const int64_t size : {0, 1, 19, 50'021}) {
    Floats x = RandomFloats(size);
    if (size > 2) x[1] = kNan, x[2] = -kInfinity;
    std::vector<Expected> expected(size);
    for (int64_t i = 0; i < size; ++i) expected[i] = {x[i] * 0.3f + 1.7f, 0};
    ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
      std::copy(x.begin(), x.end(), y);
      Affine(0.3f, 1.7f, size, y, y, pool);
    });
  }
}

// Rounding a float64 result of two floats gives the correctly rounded float, so there is no tolerance.
double Exact(BinaryOp op, double a, double b) {
  return op == BinaryOp::kAdd ? a + b : op == BinaryOp::kSub ? a - b : op == BinaryOp::kMul ? a * b : a / b;
}

void CheckBinary(const Ints& dims, const Ints& a_strides, const Ints& b_strides) {
  const Ints a_offsets = Offsets(dims, a_strides), b_offsets = Offsets(dims, b_strides);
  const auto operand = [](const Ints& offsets, float mean) {
    Floats values = RandomFloats(offsets.empty() ? 0 : offsets.back() + 1, mean);
    if (values.size() > 4) values[1] = 0, values[2] = kInfinity, values[3] = kNan;
    return values;
  };
  const Fenced a(operand(a_offsets, 0)), b(operand(b_offsets, 1));
  for (const BinaryOp op : {BinaryOp::kAdd, BinaryOp::kSub, BinaryOp::kMul, BinaryOp::kDiv}) {
    SCOPED_TRACE(testing::Message() << "op " << static_cast<int>(op) << " over " << testing::PrintToString(dims));
    std::vector<Expected> expected(a_offsets.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      expected[i] = {Exact(op, a.floats()[a_offsets[i]], b.floats()[b_offsets[i]]), 0};
    }
    const Binary binary(op, dims, a_strides, b_strides);
    ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) { binary.Run(a.floats(), b.floats(), y, pool); });
  }
}

TEST(BinaryTest, TakesEqualShapes) {
  CheckBinary({}, {}, {});
  CheckBinary({3, 1, 7}, {7, 7, 1}, {7, 0, 1});
  CheckBinary({50'021}, {1}, {1});
}

TEST(BinaryTest, Broadcasts) {
  CheckBinary({37}, {1}, {0});
  CheckBinary({37}, {0}, {1});
  CheckBinary({5, 19}, {1, 0}, {0, 1});
  CheckBinary({5, 19}, {1, 0}, {1, 0});
  CheckBinary({5, 7, 37, 41}, {10'619, 1517, 41, 1}, {41, 0, 0, 1});
  CheckBinary({5, 7, 37, 41}, {0, 1, 0, 0}, {10'619, 1517, 41, 1});
}

TEST(BinaryTest, TakesAnyStrides) { CheckBinary({9, 21}, {1, 9}, {50, 2}); }

TEST(BinaryTest, TakesEmptyShapes) {
  CheckBinary({0}, {1}, {1});
  CheckBinary({3, 0, 5}, {0, 5, 1}, {0, 0, 1});
}

TEST(ElementwiseChainTest, RoundsEachLinkAndWritesWithAnyStrides) {
  using Strides = std::span<const int64_t>;
  for (const Ints& y_strides : {Ints{70 * 37, 37, 1}, Ints{70 * 37, 1, 70}}) {
    const Ints dims{3, 70, 37}, dense{70 * 37, 37, 1}, by_column{0, 0, 1}, by_row{70, 1, 0};
    Floats x = RandomFloats(3 * 70 * 37);
    x[5] = kNan, x[50] = -kInfinity;
    const Floats slopes = RandomFloats(37), limits = RandomFloats(3 * 70, 0.5f);
    const ElementwiseChain chain(dims, y_strides, std::array<Strides, 3>{dense, by_column, by_row},
                                 {{BinaryOp::kPrelu, 0, 1},
                                  {UnaryFunction{UnaryOp::kClip, -1, 1}, 2},
                                  {BinaryOp::kMax, 4, 3},
                                  {BinaryOp::kMin, 2, 0},
                                  {BinaryOp::kSub, 5, 6},
                                  {BinaryOp::kMul, 7, 3}});
    std::vector<Expected> expected(x.size());
    const Ints places = Offsets(dims, y_strides);
    for (size_t i = 0; i < x.size(); ++i) {
      const float leaky = x[i] < 0 ? x[i] * slopes[i % 37] : x[i], limit = limits[i / 37];
      expected[places[i]].value = (std::max(leaky, std::clamp(limit, -1.f, 1.f)) - std::min(x[i], limit)) * leaky;
    }
    const Fenced a(x), b(slopes), c(limits);
    ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
      chain.Run(std::array<const float*, 3>{a.floats(), b.floats(), c.floats()}, y, pool);
    });
  }
}

}  // namespace
}  // namespace graphfuse::kernels
