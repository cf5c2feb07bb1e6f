// Passes, and what they work with.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graphfuse/compat/target.h"
#include "graphfuse/ir/rewriter.h"

namespace graphfuse {

// A place where a pass came close to a rewrite.
struct NearMiss {
  std::string pass, node;
  int matched = 0, wanted = 0;  // Ops of the pattern.
  std::string reason;

  // "pass at node: matched 3 of 3 ops, then refused: reason"
  std::string ToString() const;
};

inline constexpr int64_t kDefaultGrowthLimit = 8 << 10;

// Finishing passes form what would stand in the way of other fusions, and only if the target has it.
enum class Stage : uint8_t { kSimplify, kFuse, kFinish, kLegalize };

std::string_view NameOf(Stage stage);

struct PassContext {
  Graph& graph;
  const OpRegistry& registry;
  const Target& target;
  const FormatLimits& format;
  // The bytes by which one rewrite may enlarge the constants.
  int64_t growth_limit = kDefaultGrowthLimit;
  // Refusals are recorded only if this is set.
  std::vector<NearMiss>* near_misses = nullptr;

  Rewriter rewriter{graph};
  std::string_view pass;           // The one that is running.
  Stage stage = Stage::kSimplify;  // How far the pipeline has come.
  bool untidy = false;             // The last stages have made nodes that may merge with others.
  int rewrites = 0;                // So far, by all passes.
  bool types_stale = false;        // A rewrite has learnt something that the types after it do not show yet.
};

struct Pass {
  std::string name, doc;
  Stage stage = Stage::kSimplify;
  // Makes each change through an Edit, which counts it.
  std::function<absl::Status(PassContext&)> run;
  bool on_request = false;  // It runs only for a target that wants it, or if it is asked for by name.
};

}  // namespace graphfuse
