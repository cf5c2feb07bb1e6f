#include "graphfuse/kernels/cpu/gemm.h"

#include <algorithm>
#include <cmath>

#include "hard_inputs.h"

namespace graphfuse::kernels {
namespace {

struct Shape {
  int64_t m, k, n;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << shape.m << " x " << shape.k << " x " << shape.n;
}

constexpr Shape kEmptyShapes[] = {{0, 5, 7}, {5, 0, 7}, {5, 7, 0}, {0, 0, 0}};
// Threads split the columns; the rows, in several blocks; the columns over three slabs; the rows of a lone panel.
constexpr Shape kSplitShapes[] = {{1, 301, 203}, {301, 37, 45}, {11, 1601, 99}, {9, 2000, 30}};

// alpha * a * b, appended to `c`. A sum of k products is off by at most k roundings of the sum of their sizes.
void AppendProduct(Shape shape, const float* a, bool transpose_a, const float* b, bool transpose_b, double alpha,
                   std::vector<Expected>& c) {
  const auto [m, k, n] = shape;
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      double sum = 0, size = 0;
      for (int64_t l = 0; l < k; ++l) {
        const double term = alpha * a[transpose_a ? l * m + i : i * k + l] * b[transpose_b ? j * k + l : l * n + j];
        sum += term, size += std::abs(term);
      }
      c.push_back({sum, static_cast<double>(k + 2) * kRounding * size});
    }
  }
}

struct FcCase {
  Shape shape;
  bool transposed = false;
  std::optional<UnaryOp> activation;
  Floats x = RandomFloats(shape.m * shape.k);
  Floats w = RandomFloats(shape.k * shape.n, 0.01f, 0.1f);
  Floats bias = RandomFloats(shape.n);
  int64_t skip_rows = shape.m;
  Floats skip = RandomFloats(skip_rows * shape.n, 0.5f);
};

std::vector<Expected> ReferenceFc(const FcCase& c) {
  constexpr double kSteepestActivation = 1.13;  // gelu's slope at sqrt(2).
  std::vector<Expected> y;
  AppendProduct(c.shape, c.x.data(), false, c.w.data(), c.transposed, 1, y);
  for (size_t i = 0; i < y.size(); ++i) {
    if (!c.bias.empty()) y[i] = Plus(y[i], c.bias[i % c.bias.size()]);
    if (c.activation) {
      const Expected activated = ReferenceUnary(*c.activation, y[i].value);
      y[i] = {activated.value, activated.tolerance + kSteepestActivation * y[i].tolerance};
    }
    if (!c.skip.empty()) y[i] = Plus(y[i], c.skip[i % c.skip.size()]);
  }
  return y;
}

// From bytes that are off their alignment, as in a mapped file.
PackedWeights Pack(const FcCase& c, ThreadPool& pool) {
  return {Fenced(c.w, /*slack=*/1).data(), c.shape.k, c.shape.n, c.transposed, pool};
}

void CheckFc(const FcCase& c) {
  SCOPED_TRACE(testing::Message() << c.shape << (c.transposed ? ", transposed" : ""));
  const Fenced x(c.x), bias(c.bias), skip(c.skip);
  ExpectEverywhere(ReferenceFc(c), [&](ThreadPool& pool, float* y) {
    Fc(Pack(c, pool), {c.shape.m, x.floats(), bias.floats(), c.activation, skip.floats(), y}, pool);
  });
}

void CheckFcAddLayerNorm(const FcCase& c, bool affine = true) {
  SCOPED_TRACE(testing::Message() << c.shape);
  const Fenced x(c.x), bias(c.bias), skip(c.skip), unchecked(Floats(c.shape.m * c.shape.n));
  const Fenced gamma(RandomFloats(affine ? c.shape.n : 0, 1)), beta(RandomFloats(affine ? c.shape.n : 0, -1));
  const LayerNormParams norm{gamma.floats(), beta.floats(), 1e-3f};
  const auto run = [&](ThreadPool& pool, float* y, float* sum) {
    FcAddLayerNorm(Pack(c, pool),
                   {c.shape.m, x.floats(), bias.floats(), c.activation, skip.floats(), c.skip_rows, norm, y, sum},
                   pool);
  };
  const std::vector<Expected> sums = ReferenceFc(c), normalised = ReferenceLayerNorm(norm, c.shape.n, sums);
  ExpectEverywhere(normalised, [&](ThreadPool& pool, float* y) { run(pool, y, nullptr); });
  ExpectEverywhere(normalised, [&](ThreadPool& pool, float* y) { run(pool, y, unchecked.floats()); });
  ExpectEverywhere(sums, [&](ThreadPool& pool, float* sum) { run(pool, unchecked.floats(), sum); });
}

void CheckBatchMatMul(Shape shape, const Ints& a_matrices, const Ints& b_matrices) {
  const auto operand = [](Ints& offsets, int64_t matrix_size, float mean) {
    int64_t size = 0;
    for (int64_t& offset : offsets) offset *= matrix_size, size = std::max(size, offset + matrix_size);
    return RandomFloats(size, mean);
  };
  Ints a_offsets = a_matrices, b_offsets = b_matrices;
  const Fenced a(operand(a_offsets, shape.m * shape.k, 0)), b(operand(b_offsets, shape.k * shape.n, 0.1f));
  for (const int transposes : {0, 1, 2, 3}) {
    SCOPED_TRACE(testing::Message() << shape << ", transposes " << transposes);
    const BatchMatMulParams params{shape.m,        shape.k, shape.n,   transposes % 2 == 1,
                                   transposes > 1, -0.3f,   a_offsets, b_offsets};
    std::vector<Expected> expected;
    for (size_t i = 0; i < a_offsets.size(); ++i) {
      AppendProduct(shape, a.floats() + a_offsets[i], params.transpose_a, b.floats() + b_offsets[i], params.transpose_b,
                    params.alpha, expected);
    }
    ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
      const Fenced scratch(Floats(BatchMatMulScratchSize(params, pool.threads()), kNan));
      BatchMatMul(params, a.floats(), b.floats(), y, scratch.floats(), pool);
    });
  }
}

FcCase NonFiniteCase() {
  FcCase c{{9, 5, 35}};
  c.x[0] = kNan, c.x[7] = kInfinity, c.x.back() = -kInfinity;
  c.w[2 * 35 + 4] = 0;  // Meets the infinity.
  return c;
}

TEST(FcTest, TakesEveryEdgeOfATile) {
  for (int64_t m = 1; m <= 17; ++m) {
    for (const int64_t n : {1, 16, 31, 32, 49}) CheckFc({{m, m + 2, n}, /*transposed=*/m % 2 == 0});
  }
}

TEST(FcTest, TakesEverySplit) {
  for (const bool transposed : {false, true}) {
    for (const Shape& shape : kSplitShapes) CheckFc({shape, transposed, UnaryOp::kRelu});
  }
}

TEST(FcTest, TakesEmptyShapes) {
  for (const Shape& shape : kEmptyShapes) CheckFc({shape});
}

TEST(FcTest, TakesWeightsOfSeveralHugePages) { CheckFc({{2, 1100, 1000}}); }

// Small integers sum without rounding, so one term lost among thousands shows.
TEST(FcTest, IsExactOnIntegers) {
  FcCase c{.shape = {100, 1601, 40}, .bias = {}, .skip = {}};
  for (float& x : c.x) x = std::round(3 * x);
  for (float& w : c.w) w = std::round(30 * w);
  std::vector<Expected> expected = ReferenceFc(c);
  for (Expected& y : expected) y.tolerance = 0;
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
    Fc(Pack(c, pool), {.rows = c.shape.m, .x = c.x.data(), .y = y}, pool);
  });
}

TEST(FcTest, AppliesEachPartOfTheEpilogue) {
  for (const UnaryOp activation : {UnaryOp::kRelu, UnaryOp::kGelu, UnaryOp::kGeluTanh, UnaryOp::kSilu}) {
    CheckFc({.shape = {7, 19, 45}, .activation = activation});
    CheckFc({.shape = {7, 19, 45}, .activation = activation, .bias = {}, .skip = {}});
  }
}

TEST(FcTest, PropagatesNonFiniteValues) {
  FcCase c = NonFiniteCase();
  c.w[33] = kInfinity, c.bias[7] = kNan;
  CheckFc(c);
  c.activation = UnaryOp::kRelu;
  CheckFc(c);
}

void RunWith(const FcCase& c, Shortcuts shortcuts, const Epilogue& epilogue, ThreadPool& pool, float* y) {
  const PackedWeights weights(c.w.data(), c.shape.k, c.shape.n, c.transposed, pool, shortcuts);
  const Scratch scratch(weights.ScratchSize(pool.threads()));
  Gemm(weights, c.shape.m, {Fenced(c.x).floats(), c.shape.k}, epilogue, {y, c.shape.n}, scratch.floats(), pool);
}

TEST(PairingTest, TakesEveryEdgeOfAGroupAndOfAStrip) {
  for (const Shape& shape : {Shape{1, 48, 32}, {8, 49, 33}, {141, 100, 50}, {19, 1601, 99}, {24, 790, 64}}) {
    SCOPED_TRACE(testing::Message() << shape);
    const FcCase c{.shape = shape, .bias = {}, .skip = {}};
    EXPECT_GT(PackedWeights(c.w.data(), shape.k, shape.n, false, *MakeThreadPool(1), Shortcuts::kWherePossible)
                  .ScratchSize(1),
              0);
    const FullEpilogue full(shape.m, shape.n, UnaryFunction{UnaryOp::kGelu});
    ExpectEverywhere(full.Apply(ReferenceFc(c)), [&](ThreadPool& pool, float* y) {
      RunWith(c, Shortcuts::kWherePossible, full.epilogue(), pool, y);
    });
  }
}

TEST(PairingTest, StaysNearThePlainErrorOnHardInputs) {
  constexpr Shape kShape{96, 768, 128};
  for (const HardInput& hard : HardInputs()) {
    FcCase c{.shape = kShape, .bias = {}, .skip = {}};
    for (int64_t i = 0; i < std::ssize(c.x); ++i) c.x[i] = hard.input(c.x[i], i / kShape.k, i % kShape.k);
    for (int64_t i = 0; i < std::ssize(c.w); ++i) c.w[i] = hard.weight(c.w[i], i / kShape.n, i % kShape.n);
    const std::vector<Expected> exact = ReferenceFc(c);
    std::vector<double> sizes(exact.size());
    std::ranges::transform(exact, sizes.begin(), &Expected::tolerance);
    Floats fast(exact.size()), plain(exact.size());
    RunWith(c, Shortcuts::kWherePossible, {}, *MakeThreadPool(1), fast.data());
    RunWith(c, Shortcuts::kNone, {}, *MakeThreadPool(1), plain.data());
    ExpectNearPlainError(hard.name, exact, sizes, fast, plain);
  }
}

// Strips of every density, from none live to all.
FcCase SparseCase(Shape shape) {
  FcCase c{.shape = shape, .bias = {}, .skip = {}};
  for (int64_t i = 0; i < std::ssize(c.x); ++i) {
    if (i % shape.k * 7 % 11 >= i / shape.k / 8 % 12) c.x[i] = i % 2 == 0 ? 0.f : -0.f;
  }
  return c;
}

TEST(SparsityTest, SkipsZerosInStripsOfAnyDensity) {
  for (const Shape& shape : {Shape{9, 64, 64}, {141, 100, 70}, {100, 1601, 99}}) {
    SCOPED_TRACE(testing::Message() << shape);
    const FcCase c = SparseCase(shape);
    const FullEpilogue full(shape.m, shape.n, UnaryFunction{UnaryOp::kRelu});
    const auto run = [&](Shortcuts shortcuts) {
      return [&, shortcuts](ThreadPool& pool, float* y) { RunWith(c, shortcuts, full.epilogue(), pool, y); };
    };
    ExpectSameEverywhere(shape.m * shape.n, run(Shortcuts::kNone), run(Shortcuts::kSkipZeros));
    ExpectEverywhere(full.Apply(ReferenceFc(c)), run(Shortcuts::kWherePossible));
  }
}

TEST(SparsityTest, SkipsNothingThatIsNotZeroTimesANumber) {
  FcCase with_nan = SparseCase({24, 64, 64}), with_infinity = with_nan;
  with_nan.x[70] = kNan, with_infinity.w[200] = kInfinity;
  for (const FcCase& c : {with_nan, with_infinity}) {
    ExpectEverywhere(ReferenceFc(c),
                     [&](ThreadPool& pool, float* y) { RunWith(c, Shortcuts::kWherePossible, {}, pool, y); });
  }
}

TEST(FcAddLayerNormTest, TakesEverySplit) {
  for (const Shape& shape : kSplitShapes) CheckFcAddLayerNorm({shape});
}

TEST(FcAddLayerNormTest, TakesEmptyShapes) {
  for (const Shape& shape : kEmptyShapes) CheckFcAddLayerNorm({shape});
}

TEST(FcAddLayerNormTest, RepeatsTheSkip) {
  for (const int64_t skip_rows : {1, 7}) CheckFcAddLayerNorm({.shape = {301, 37, 45}, .skip_rows = skip_rows});
}

TEST(FcAddLayerNormTest, TakesAnActivationAndNoOptionalOperand) {
  CheckFcAddLayerNorm({.shape = {7, 19, 45}, .activation = UnaryOp::kGelu, .bias = {}}, /*affine=*/false);
}

TEST(FcAddLayerNormTest, IsAccurateAroundALargeMean) {
  CheckFcAddLayerNorm({.shape = {5, 19, 77}, .skip = RandomFloats(385, 1e4f)});
}

TEST(FcAddLayerNormTest, KeepsNonFiniteValuesToTheirRows) { CheckFcAddLayerNorm(NonFiniteCase()); }

TEST(BatchMatMulTest, TakesEverySplit) {
  for (const Shape& shape : kSplitShapes) CheckBatchMatMul(shape, {0, 1}, {1, 0});
}

TEST(BatchMatMulTest, Broadcasts) { CheckBatchMatMul({41, 33, 67}, {0, 0, 0, 1, 1, 1}, {0, 1, 2, 0, 1, 2}); }

TEST(BatchMatMulTest, TakesEmptyShapes) {
  for (const Shape& shape : kEmptyShapes) CheckBatchMatMul(shape, {0, 1}, {0, 1});
  CheckBatchMatMul({3, 4, 5}, {}, {});
}

TEST(BatchMatMulTest, PropagatesNonFiniteValues) {
  const FcCase c = NonFiniteCase();
  std::vector<Expected> expected;
  AppendProduct(c.shape, c.x.data(), false, c.w.data(), false, 2, expected);
  const Ints offsets{0};
  const BatchMatMulParams params{c.shape.m, c.shape.k, c.shape.n, false, false, 2, offsets, offsets};
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
    Floats scratch(BatchMatMulScratchSize(params, pool.threads()));
    BatchMatMul(params, c.x.data(), c.w.data(), y, scratch.data(), pool);
  });
}

}  // namespace
}  // namespace graphfuse::kernels
