// Runs passes in stages, and verifies the result.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

struct PassRecord {
  std::string name;
  int rewrites = 0;
  double seconds = 0;
};

// Called after each run of a pass that changed the graph.
using PassObserver = std::function<void(const Pass& pass, const Graph& graph)>;

// The graph's types must be inferred. The simplifying passes run until nothing changes, then they and the fusing ones,
// and then the finishing and the legalizing ones once each. What those leave untidy is simplified again. Near misses
// are those of the last round. Returns one record for each pass.
absl::StatusOr<std::vector<PassRecord>> RunPasses(std::span<const Pass> passes, PassContext& context,
                                                  const PassObserver& observer = nullptr);

}  // namespace graphfuse
