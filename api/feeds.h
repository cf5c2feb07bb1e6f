// Seeded inputs that a model can take.
#pragma once

#include <string>
#include <vector>

#include "graphfuse/formats/npz.h"
#include "graphfuse/ir/graph.h"

namespace graphfuse {

struct InputRange {
  // From "ids=0,99". Both ends are included.
  static absl::StatusOr<InputRange> Parse(std::string_view text);

  std::string name;
  double low = 0, high = 0;
};

// Attempts differ in their sizes: small and uneven ones first, then those that image models insist on.
inline constexpr int kFeedAttempts = 12;

// Floats are standard normal. An integer that indexes a table stays within it, and any other is 0 or 1, as in a mask.
absl::StatusOr<NamedTensors> GenerateFeed(const Graph& graph, int attempt, const std::vector<InputRange>& ranges = {});

}  // namespace graphfuse
