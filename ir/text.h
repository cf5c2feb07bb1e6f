// The text form of a graph, for dumps, tests and bug reports. docs/text-form.md has the grammar.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "graphfuse/ir/graph.h"

namespace graphfuse {

struct PrintOptions {
  // Larger constants are printed by type alone, and parse back as absent weights.
  int64_t max_elements = 16;
  bool types = true;
};

std::string PrintGraph(const Graph& graph, const PrintOptions& options = {});

// Errors start with "line:column". The types of results are hints until InferTypes has run.
absl::StatusOr<std::unique_ptr<Graph>> ParseGraph(std::string_view text);

}  // namespace graphfuse
