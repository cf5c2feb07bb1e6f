// Do two models give the same answers?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfuse/api/feeds.h"
#include "graphfuse/api/graphfuse.h"

namespace graphfuse {

struct Feed {
  std::string name;  // For messages.
  NamedTensors inputs;
};

struct VerifyOptions {
  std::vector<Feed> feeds;  // If there are none, `trials` are generated.
  int trials = 3;
  std::vector<InputRange> ranges;
  // The largest ErrorOf that passes for floats. By default 1e-3 for f32, 1e-7 for f64, 2e-2 for f16 and 1e-1 for bf16.
  std::optional<double> tolerance;
  double absolute_tolerance = 0;  // Smaller differences do not count.
  // That of the other Session. The default tolerance is at least that of its format, and TF32 counts as f16.
  Precision precision = Precision::kF32;
};

struct Comparison {
  std::string feed, output;
  double error = 0;
  std::string fault;  // Empty if the two agree.
};

struct Verification {
  bool agrees() const {
    return std::ranges::all_of(comparisons, [](const Comparison& each) { return each.fault.empty(); });
  }

  std::vector<Comparison> comparisons;  // Never empty.
};

// The largest difference, relative to the element's size plus the tensor's root mean square. Infinite if the two
// differ in where they are not finite. They must have one shape.
double ErrorOf(const Tensor& wanted, const Tensor& got, double absolute_tolerance = 0);

// Compares the interfaces, and then every output on every feed. Generated sizes that the original rejects are drawn
// again. Fails if nothing could be compared.
absl::StatusOr<Verification> Verify(const Session& original, const Session& other, const VerifyOptions& options = {});

}  // namespace graphfuse
