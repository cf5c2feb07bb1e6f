// The text form of a graph, for dumps, tests and bug reports. docs/text-form.md has the grammar.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "graphfuse/ir/rewriter.h"

namespace graphfuse {

struct PrintOptions {
  // Larger constants are printed by type alone, and parse back as absent weights.
  int64_t max_elements = 16;
  bool types = true;
  bool comments = true;  // Which rewrite made each node.
};

std::string PrintGraph(const Graph& graph, const PrintOptions& options = {});

// Sees each node before it is made. This is where a caller that knows the ops normalizes attributes.
using ParseHook = std::function<void(NodeSpec&)>;

// Errors start with "line:column". The types of results are hints until InferTypes has run.
absl::StatusOr<std::unique_ptr<Graph>> ParseGraph(std::string_view text, const ParseHook& complete = nullptr);

}  // namespace graphfuse
