#include "graphfuse/kernels/cuda/fc.h"

#include <cmath>
#include <cstring>
#include <set>

#include "harness.h"

namespace graphfuse::kernels::cuda {
namespace {

struct Case {
  int64_t rows, depth, columns;
  bool norm = true;
  Activation activation = Activation::kNone;
  int64_t skip_rows = rows;
  bool constants = true, sum = false, rms = false, tf32 = false;
  double skip_mean = 0;
  int64_t period = rows;  // The inputs repeat after so many rows, which keeps the reference cheap.
};

Doubles Repeated(Doubles values, size_t size) {
  for (size_t i = 0; values.size() < size; ++i) values.push_back(values[i]);
  return values;
}

class Problem {
 public:
  Problem(Element element, const Case& c)
      : c_(c),
        x_(element, Repeated(Random(c.period * c.depth), c.rows * c.depth)),
        w_(element, Random(c.columns * c.depth, 0, 1 / std::sqrt(c.depth + 1))),
        bias_(element, Random(c.constants * c.columns)),
        skip_(element,
              Repeated(Random(std::min(c.period, c.skip_rows) * c.columns, c.skip_mean, 4), c.skip_rows * c.columns)),
        gamma_(element, Random(c.constants * c.columns)),
        beta_(element, Random(c.constants * c.columns)),
        params_{element, c.tf32, c.rows, c.depth, c.columns, w_.data(), bias_.data(), c.activation, c.skip_rows} {
    if (c.norm) params_.norm = {gamma_.data(), beta_.data(), 1e-5f, c.rms};
    for (int64_t i = 0; i < c.period * c.columns; ++i) {
      double sum = 0, size = 0;
      for (int64_t k = 0; k < c.depth; ++k) {
        const double term = x_[i / c.columns * c.depth + k] * w_[i % c.columns * c.depth + k];
        sum += term, size += std::fabs(term);
      }
      products_.push_back({sum, size * (c.tf32 ? 0x1p-10 : 0x1p-21)});
    }
  }

  const FcParams& params() const { return params_; }

  struct Launched {
    Array y, sum, workspace;
  };
  Launched Allocate(const Fc& fc) const {
    const int64_t size = c_.rows * c_.columns;
    return {Array::Poisoned(params_.element, size), Array::Poisoned(params_.element, c_.sum * size),
            Array::Poisoned(Element::kBool, fc.workspace_bytes())};
  }
  void Launch(const Fc& fc, const Launched& out, cudaStream_t stream) const {
    Must(fc.Run({x_.data(), skip_.data(), out.y.data(), out.sum.data(), out.workspace.data()}, stream));
  }

  void Check(const Fc& fc, const Launched& out, double rounding) const {
    SCOPED_TRACE(fmt::format("{}x{}x{}: {}", c_.rows, c_.depth, c_.columns, fc.design().ToString()));
    const bool rounds_product = fc.design().product == FcDesign::Product::kLibrary
                                    ? !fc.design().one_launch
                                    : !fc.design().one_launch && fc.design().parts == 0;
    std::vector<Expected> sums = products_;
    for (int64_t i = 0; Expected & e : sums) {
      e.tolerance += rounds_product * rounding * std::fabs(e.value);
      e = Activated(c_.activation, {e.value + bias_[i % c_.columns], e.tolerance + 0x1p-22});
      e.value += c_.skip_rows > 0 ? skip_[i % (c_.skip_rows * c_.columns)] : 0;
      e.tolerance += 0x1p-22 * std::fabs(e.value);
      ++i;
    }
    if (c_.sum) ExpectPeriodic(out.sum, sums);
    ExpectPeriodic(out.y, c_.norm ? Normalized(sums, c_.columns, gamma_, beta_, *params_.norm) : sums);
  }

 private:
  void ExpectPeriodic(const Array& actual, const std::vector<Expected>& first) const {
    EXPECT_TRUE(actual.Holds(first));
    const Tensor all = actual.Read();
    const size_t period = first.size() * SizeOf(params_.element);
    EXPECT_TRUE(all.text().ends_with(all.text().substr(0, all.byte_size() - period)));
  }

  Case c_;
  Array x_, w_, bias_, skip_, gamma_, beta_;
  FcParams params_;
  std::vector<Expected> products_;
};

class FcTest : public ForEachFloat {
 protected:
  // Each kernel and each way to finish, once.
  void ExpectEveryDesign(const Case& c) {
    const Problem problem(GetParam(), c);
    std::set<std::tuple<FcDesign::Product, bool, bool, int, int, bool, bool>> seen;
    for (const FcDesign& d : Fc::Designs(device_, problem.params())) {
      const absl::StatusOr<Fc> fc = Fc::Prepare(device_, problem.params(), d);
      if (absl::IsUnimplemented(fc.status())) continue;
      const int height = d.product == FcDesign::Product::kTiles ? d.tile_rows / 64 : d.tile_depth;
      if (seen.insert({d.product, d.one_launch, d.parts > 1, height, d.tile_columns, d.alternating, d.shares_x}).second)
        Expect(problem, Must(fc));
    }
    for (const Device& device : Devices()) {
      const absl::StatusOr<Fc> fc = Fc::Prepare(device, problem.params());
      const bool lacks_products =
          GetParam() == Element::kBF16 && device_.capability < 80 && absl::IsUnimplemented(fc.status());
      if (!lacks_products) Expect(problem, Must(fc));
    }
  }

  static void Expect(const Problem& problem, const Fc& fc) {
    const Problem::Launched out = problem.Allocate(fc);
    problem.Launch(fc, out, nullptr);
    problem.Check(fc, out, Rounding());
  }
};
GF_FOR_EACH_FLOAT(FcTest);

TEST_P(FcTest, NormOfOneRow) { ExpectEveryDesign({1, 768, 768}); }
TEST_P(FcTest, NormOfFewRowsWithReluAndSum) {
  ExpectEveryDesign({.rows = 13, .depth = 1600, .columns = 384, .activation = Activation::kRelu, .sum = true});
}
TEST_P(FcTest, NormOfOddRowsWithSum) { ExpectEveryDesign({.rows = 141, .depth = 320, .columns = 768, .sum = true}); }
TEST_P(FcTest, RmsNormWithNoConstantsOrSkip) {
  ExpectEveryDesign({.rows = 70, .depth = 64, .columns = 192, .skip_rows = 0, .constants = false, .rms = true});
}
TEST_P(FcTest, NormOfRowsWithALargeMean) {
  ExpectEveryDesign({.rows = 33, .depth = 128, .columns = 384, .skip_mean = 1000});
}
TEST_P(FcTest, NormWithARepeatedSkip) { ExpectEveryDesign({.rows = 35, .depth = 128, .columns = 200, .skip_rows = 7}); }

TEST_P(FcTest, UnalignedSizes) {
  for (const bool norm : {true, false}) {
    ExpectEveryDesign({.rows = 5, .depth = 37, .columns = 19, .norm = norm});
    ExpectEveryDesign({.rows = 19, .depth = 264, .columns = 101, .norm = norm, .activation = Activation::kRelu});
    ExpectEveryDesign({.rows = 3, .depth = 8, .columns = 1, .norm = norm});
  }
}

TEST_P(FcTest, EmptySizes) {
  for (const bool norm : {true, false}) {
    ExpectEveryDesign({0, 64, 64, norm});
    ExpectEveryDesign({4, 0, 64, norm});
    ExpectEveryDesign({4, 64, 0, norm});
  }
}

TEST_P(FcTest, BiasAlone) {
  ExpectEveryDesign({.rows = 150, .depth = 192, .columns = 376, .norm = false, .skip_rows = 0});
}

TEST_P(FcTest, ActivationsAndAResidual) {
  for (const Activation activation : {Activation::kGelu, Activation::kGeluTanh, Activation::kSilu})
    ExpectEveryDesign({.rows = 77, .depth = 128, .columns = 264, .norm = false, .activation = activation});
}

TEST_P(FcTest, ManyTilesForEachBlock) {
  ExpectEveryDesign({.rows = 20001, .depth = 192, .columns = 768, .sum = true, .period = 67});
  ExpectEveryDesign(
      {.rows = 20001, .depth = 448, .columns = 768, .norm = false, .activation = Activation::kGelu, .period = 67});
}

TEST_P(FcTest, Tf32OnlyWhenAskedFor) {
  ExpectEveryDesign({.rows = 256, .depth = 256, .columns = 128, .tf32 = GetParam() == Element::kF32});
}

TEST_P(FcTest, StreamsShareTheCard) {
  for (const int64_t rows : {4, 128, 3000}) {
    const Problem problem(GetParam(), {.rows = rows, .depth = 384, .columns = 768, .period = 4});
    const Fc fc = Must(Fc::Prepare(device_, problem.params()));
    std::vector<std::pair<cudaStream_t, Problem::Launched>> users(8);
    for (auto& [stream, out] : users) {
      Must(ToStatus(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "stream"));
      out = problem.Allocate(fc);
    }
    for (int round = 0; round < 10; ++round) {
      for (const auto& [stream, out] : users) problem.Launch(fc, out, stream);
    }
    for (const auto& [stream, out] : users) {
      problem.Check(fc, out, Rounding());
      Must(ToStatus(cudaStreamDestroy(stream), "stream"));
    }
  }
}

TEST_P(FcTest, BadArgumentsAreErrors) {
  const Problem problem(GetParam(), {2, 8, 8});
  FcParams params = problem.params();
  const Fc fc = Must(Fc::Prepare(device_, params));
  const Array any = Array::Poisoned(Element::kF32, 64);
  EXPECT_THAT(Outcome(fc.Run({any.data(), any.data()}, nullptr)), HasSubstr("null"));
  EXPECT_THAT(Outcome(fc.Run({any.data(), nullptr, any.data()}, nullptr)), HasSubstr("not as prepared"));
  EXPECT_THAT(Outcome(fc.Run({static_cast<char*>(any.data()) + 4, any.data(), any.data()}, nullptr)),
              HasSubstr("aligned"));
  params.rows = -1;
  EXPECT_THAT(Outcome(Fc::Prepare(device_, params)), HasSubstr("negative"));
}

}  // namespace
}  // namespace graphfuse::kernels::cuda
