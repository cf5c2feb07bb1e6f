#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <thread>

#include "graphfuse/kernels/cpu/internal/targets.h"
#include "hwy/targets.h"

namespace graphfuse::kernels {
namespace {

// A pool such as an engine might bring. Its threads do not spin, so it stays quick with more of them than cores.
class SpawningPool final : public ThreadPool {
 public:
  explicit SpawningPool(int threads) : threads_(threads) {}

  int threads() const override { return threads_; }

  void ParallelFor(int64_t tasks, absl::FunctionRef<void(int64_t)> task) override {
    EXPECT_LE(tasks, threads_);
    std::vector<std::jthread> running(tasks);
    for (int64_t i = 0; i < tasks; ++i) running[i] = std::jthread([=] { task(i); });
  }

 private:
  int threads_;
};

bool Meets(float actual, const Expected& expected) {
  if (std::isnan(expected.value)) return std::isnan(actual);
  return actual == static_cast<float>(expected.value) ||
         (std::isfinite(expected.value) && std::abs(actual - expected.value) <= expected.tolerance);
}

// 1 + erf and 1 + tanh are written in forms that do not cancel, or float64 would be worse than the kernels.
double Exact(const UnaryFunction& function, double x) {
  const double alpha = function.alpha, beta = function.beta;
  const auto sigmoid = [](double z) { return 1 / (1 + std::exp(-z)); };
  switch (function.op) {
    case UnaryOp::kRelu: return x < 0 ? 0 : x;
    case UnaryOp::kGelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case UnaryOp::kGeluTanh: return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case UnaryOp::kSilu: return x * sigmoid(x);
    case UnaryOp::kSigmoid: return sigmoid(x);
    case UnaryOp::kTanh: return std::tanh(x);
    case UnaryOp::kExp: return std::exp(x);
    case UnaryOp::kErf: return std::erf(x);
    case UnaryOp::kHardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case UnaryOp::kSqrt: return std::sqrt(x);
    case UnaryOp::kReciprocal: return 1 / x;
    case UnaryOp::kAbs: return std::abs(x);
    case UnaryOp::kClip: return std::min(std::max(x, alpha), beta);
    case UnaryOp::kLeakyRelu: return x < 0 ? x * alpha : x;
    case UnaryOp::kHardSigmoid: return std::clamp(x * alpha + beta, 0.0, 1.0);
    case UnaryOp::kAffine: return x * alpha + beta;
  }
  return kNan;
}

void NormaliseRow(const LayerNormParams& params, std::span<Expected> row) {
  const auto n = static_cast<double>(row.size());
  double mean = 0, variance = 0, input_error = 0;
  for (const Expected& x : row) mean += x.value / n, input_error = std::max(input_error, x.tolerance);
  for (const Expected& x : row) variance += (x.value - mean) * (x.value - mean) / n;
  const double deviation = std::sqrt(variance + params.epsilon);
  // A sum of n terms is off by n roundings at most. The mean enters only at second order, as the kernel refines it.
  const double sum_error = (n + 8) * kRounding;
  const double error = sum_error + (2 * input_error + sum_error * sum_error * std::abs(mean)) / deviation;
  for (size_t j = 0; j < row.size(); ++j) {
    const double z = (row[j].value - mean) / deviation, gamma = params.gamma != nullptr ? params.gamma[j] : 1;
    const double y = z * gamma + (params.beta != nullptr ? params.beta[j] : 0);
    row[j] = {y, error * (1 + std::abs(z)) * std::abs(gamma) + kRounding * std::abs(y)};
  }
}

}  // namespace

Floats RandomFloats(int64_t size, float mean, float spread) {
  std::minstd_rand bits(size + 1);
  std::normal_distribution<float> normal(mean, spread);
  Floats floats(size);
  std::generate(floats.begin(), floats.end(), [&] { return normal(bits); });
  return floats;
}

Fenced::Fenced(std::span<const std::byte> bytes, size_t slack) {
  const size_t page = sysconf(_SC_PAGESIZE), usable = (bytes.size() + slack + page - 1) / page * page;
  mapped_bytes_ = usable + page;
  mapping_ = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* fence = static_cast<std::byte*>(mapping_) + usable;
  EXPECT_EQ(mprotect(fence, page, PROT_NONE), 0);
  std::byte* first = std::copy_backward(bytes.begin(), bytes.end(), fence - slack);
  data_ = bytes.empty() ? nullptr : first;
}

Fenced::~Fenced() { munmap(mapping_, mapped_bytes_); }

Expected Plus(Expected x, double term) {
  return {x.value + term, x.tolerance + 3 * kRounding * (std::abs(x.value) + std::abs(term))};
}

Expected ReferenceUnary(const UnaryFunction& function, double x) {
  const UnaryOp op = function.op;
  const double y = Exact(function, x);
  if (op == UnaryOp::kRelu || op == UnaryOp::kClip || op == UnaryOp::kAbs) return {y, 0};
  // The sum in a hard gate cancels near its foot.
  if (op == UnaryOp::kHardSigmoid) return {y, 2 * kRounding};
  if (op == UnaryOp::kHardSwish) return {y, 4 * kRounding * std::abs(x) + std::numeric_limits<float>::denorm_min()};
  // Where a gate is subnormal, x scales its spacing too.
  const bool gated = op == UnaryOp::kGelu || op == UnaryOp::kGeluTanh || op == UnaryOp::kSilu;
  const double least_ulp = std::numeric_limits<float>::denorm_min() * (gated ? std::max(1.0, -x) : 1);
  return {y, kUnaryUlps * std::max(least_ulp, std::exp2(std::logb(y)) * 2 * kRounding)};
}

FullEpilogue::FullEpilogue(int64_t rows, int64_t columns, std::optional<UnaryFunction> activation)
    : columns_(columns),
      activation_(activation),
      bias_(RandomFloats(columns)),
      addend_(RandomFloats(rows * columns, 0.1f)),
      gain_(RandomFloats(columns, 1)),
      shift_(RandomFloats(columns, -1)),
      residual_(RandomFloats(rows * columns, -0.5f, 2)) {}

Epilogue FullEpilogue::epilogue() const {
  return {bias_.floats(),  {addend_.floats(), columns_},  activation_, gain_.floats(),
          shift_.floats(), {residual_.floats(), columns_}};
}

std::vector<Expected> FullEpilogue::Apply(std::vector<Expected> sums) const {
  constexpr double kSteepestActivation = 1.5;  // Hard swish's slope at 3.
  for (size_t i = 0; i < sums.size(); ++i) {
    Expected y = Plus(Plus(sums[i], bias_.floats()[i % columns_]), addend_.floats()[i]);
    if (activation_) {
      const Expected activated = ReferenceUnary(*activation_, y.value);
      y = {activated.value, activated.tolerance + kSteepestActivation * y.tolerance};
    }
    const double gain = gain_.floats()[i % columns_];
    y = {y.value * gain, y.tolerance * std::abs(gain)};
    sums[i] = Plus(Plus(y, shift_.floats()[i % columns_]), residual_.floats()[i]);
  }
  return sums;
}

std::vector<Expected> ReferenceLayerNorm(const LayerNormParams& params, int64_t columns, std::vector<Expected> x) {
  for (size_t i = 0; i < x.size(); i += columns) NormaliseRow(params, std::span(x).subspan(i, columns));
  return x;
}

void ForEachTarget(absl::FunctionRef<void()> run) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    run();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void ForEachPool(absl::FunctionRef<void(ThreadPool&)> run) {
  for (const int threads : {1, 2, 3}) {
    SCOPED_TRACE(testing::Message() << threads << " threads");
    SpawningPool pool(threads);
    run(pool);
  }
}

void ExpectEverywhere(const std::vector<Expected>& expected, absl::FunctionRef<void(ThreadPool&, float* y)> run) {
  // Not NaN, which is sometimes the right answer.
  const Floats poison(expected.size(), -7e33f);
  ForEachTarget([&] {
    Floats alone;
    ForEachPool([&](ThreadPool& pool) {
      const Fenced output(poison);
      const std::span y(output.floats(), expected.size());
      run(pool, y.data());
      if (pool.threads() == 1) alone.assign(y.begin(), y.end());
      for (size_t i = 0; i < y.size(); ++i) {
        ASSERT_TRUE(Meets(y[i], expected[i]))
            << "element " << i << " is " << y[i] << ", not " << expected[i].value << " +- " << expected[i].tolerance;
        ASSERT_TRUE(std::isnan(y[i]) || std::bit_cast<uint32_t>(y[i]) == std::bit_cast<uint32_t>(alone[i]))
            << "element " << i << " depends on the number of threads";
      }
    });
  });
}

void ExpectSameEverywhere(int64_t size, absl::FunctionRef<void(ThreadPool&, float* y)> model,
                          absl::FunctionRef<void(ThreadPool&, float* y)> run) {
  ExpectEverywhere(std::vector<Expected>(size), [&](ThreadPool& pool, float* y) {
    Floats wanted(size);
    model(pool, wanted.data());
    run(pool, y);
    std::transform(y, y + size, wanted.begin(), y, std::minus());
  });
}

Ints Offsets(const Ints& dims, const Ints& strides) {
  Ints offsets{0};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Ints longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < dims[axis]; ++i) longer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

}  // namespace graphfuse::kernels
