#include "graphfuse/api/verify.h"

#include <cmath>
#include <limits>

namespace graphfuse {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double DefaultTolerance(DType dtype) {
  return dtype == DType::kF64 ? 1e-7 : dtype == DType::kF32 ? 1e-3 : dtype == DType::kF16 ? 2e-2 : 1e-1;
}

double DefaultTolerance(DType dtype, Precision precision) {
  if (precision == Precision::kF32) return DefaultTolerance(dtype);
  return std::max(DefaultTolerance(dtype),
                  DefaultTolerance(precision == Precision::kBF16 ? DType::kBF16 : DType::kF16));
}

std::string InterfaceOf(const Graph& graph) {
  Strings inputs;
  for (const Value* input : graph.inputs()) {
    if (!input->initial_data())
      inputs.push_back(fmt::format("{}: {}", SpellName(input->name()), NameOf(input->type().dtype)));
  }
  return fmt::format("({}) -> ({})", Join(inputs), Join(graph.output_names(), SpellName));
}

Comparison Compare(const std::string& feed, const NamedTensor& wanted, const Tensor& got,
                   const VerifyOptions& options) {
  Comparison comparison{feed, wanted.name};
  const Tensor& want = wanted.tensor;
  if (want.dtype() != got.dtype() || want.shape() != got.shape()) {
    comparison.fault = fmt::format("{} became {}", want.type().ToString(), got.type().ToString());
  } else if (!IsFloat(want.dtype())) {
    if (!want.SameAs(got)) comparison.fault = "the values differ";
  } else {
    const double tolerance = options.tolerance.value_or(DefaultTolerance(want.dtype(), options.precision));
    comparison.error = ErrorOf(want, got, options.absolute_tolerance);
    if (comparison.error > tolerance)
      comparison.fault = fmt::format("the error {:.1e} is above {:.1e}", comparison.error, tolerance);
  }
  return comparison;
}

std::string DescribeFeed(const NamedTensors& inputs) {
  return Join(
      inputs, [](const NamedTensor& input) { return SpellName(input.name) + ToString(*input.tensor.type().shape); },
      " ");
}

}  // namespace

double ErrorOf(const Tensor& wanted, const Tensor& got, double absolute_tolerance) {
  const Floats a = wanted.ToVector<double>(), b = got.ToVector<double>();
  double peak = 0, squares = 0, count = 0, worst = 0;
  for (const double x : a) peak = std::isfinite(x) ? std::max(peak, std::fabs(x)) : peak;
  for (const double x : a) {
    if (std::isfinite(x) && peak > 0) squares += x / peak * (x / peak), ++count;
  }
  const double typical = peak * std::sqrt(squares / std::max(count, 1.0));
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    if (!std::isfinite(a[i]) || !std::isfinite(b[i])) return kInfinity;
    if (const double gap = std::fabs(a[i] - b[i]); gap > absolute_tolerance)
      worst = std::max(worst, gap / (std::fabs(a[i]) + typical));
  }
  return worst;
}

absl::StatusOr<Verification> Verify(const Session& original, const Session& other, const VerifyOptions& options) {
  const Graph& graph = *original.model().graph;
  if (const std::string before = InterfaceOf(graph), after = InterfaceOf(*other.model().graph); before != after) {
    return Verification{{{.output = "interface", .fault = fmt::format("{} became {}", before, after)}}};
  }
  Verification verification;
  const bool generates = options.feeds.empty();
  const int wanted = generates ? options.trials : static_cast<int>(options.feeds.size());
  absl::Status rejection = Invalid("the outputs are empty, or hold no finite number");
  bool any_number = false;
  for (int attempt = 0, done = 0; done < wanted && attempt < wanted + kFeedAttempts; ++attempt) {
    Feed feed = generates ? Feed() : options.feeds[attempt];
    if (generates) {
      GF_ASSIGN_OR_RETURN(feed.inputs,
                          At(original.model().path.native(), GenerateFeed(graph, attempt, options.ranges)));
      feed.name = DescribeFeed(feed.inputs);
    }
    const absl::StatusOr<NamedTensors> expected = original.Run(feed.inputs);
    if (!expected.ok()) {
      if (!generates) return At(feed.name, expected.status());
      rejection = Invalid("it rejects every generated input; give --input-shape or real inputs ({}: {})", feed.name,
                          MessageOf(expected.status()));
      continue;
    }
    ++done;
    const absl::StatusOr<NamedTensors> actual = other.Run(feed.inputs);
    if (absl::IsUnimplemented(actual.status())) return At(other.model().path.native(), actual.status());
    if (!actual.ok())
      verification.comparisons.push_back({.feed = feed.name, .output = "run", .fault = MessageOf(actual.status())});
    for (size_t i = 0; actual.ok() && i < expected->size(); ++i) {
      verification.comparisons.push_back(Compare(feed.name, (*expected)[i], (*actual)[i].tensor, options));
      any_number |=
          std::ranges::any_of((*expected)[i].tensor.ToVector<double>(), [](double x) { return std::isfinite(x); });
    }
  }
  if (!any_number && verification.agrees())
    return At(original.model().path.string() + ": nothing was compared", rejection);
  return verification;
}

}  // namespace graphfuse
