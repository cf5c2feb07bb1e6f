#include "graphfuse/kernels/cpu/reduce.h"

#include <cmath>

#include "harness.h"

namespace graphfuse::kernels {
namespace {

void CheckReduce(const ReduceParams& p, int64_t stride) {
  SCOPED_TRACE(testing::Message() << "op " << static_cast<int>(p.op) << " over " << p.length << " x " << p.inner);
  Floats x = RandomFloats(p.outer * p.length * stride, 0.5f);
  if (p.outer > 2) x[0] = kNan, x[p.length * stride] = -kInfinity;
  std::vector<Expected> expected;
  for (int64_t i = 0; i < p.outer * p.inner; ++i) {
    double sum = 0, size = 0, largest = -kInfinity, least = kInfinity;
    for (int64_t k = 0; k < p.length; ++k) {
      const double v = x[(i / p.inner * p.length + k) * stride + i % p.inner];
      sum += v, size += std::abs(v), largest = std::max(largest, v), least = std::min(least, v);
    }
    const auto length = static_cast<double>(p.length), divisor = p.op == ReduceOp::kMean ? length : 1;
    const bool picks = !std::isnan(sum) && (p.op == ReduceOp::kMax || p.op == ReduceOp::kMin);
    expected.push_back(picks ? Expected{p.op == ReduceOp::kMax ? largest : least, 0}
                             : Expected{sum / divisor, std::min(length + 1, 200.0) * kRounding * size / divisor});
  }
  const Fenced input(x);
  ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
    const Scratch scratch(ReduceScratchSize(p));
    Reduce(p, {input.floats(), stride}, {y, p.inner}, scratch.floats(), pool);
  });
}

TEST(ReduceTest, TakesShortAndLongAxes) {
  for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kMean, ReduceOp::kMax, ReduceOp::kMin}) {
    for (const int64_t length : {1, 16, 77, 50'021}) CheckReduce({op, 3, length, 1}, 1);
    CheckReduce({op, 3, 70, 1}, 2);
    CheckReduce({op, 3, 7, 37}, 37);
    CheckReduce({op, 1, 2'003, 37}, 40);
    CheckReduce({op, 0, 5, 3}, 3);
  }
}

}  // namespace
}  // namespace graphfuse::kernels
