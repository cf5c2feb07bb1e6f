// The built-in passes.
#pragma once

#include <span>
#include <vector>

#include "graphfuse/ops/builder.h"
#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

// In the order in which they run. The registry must outlive them.
absl::StatusOr<std::vector<Pass>> BuiltInPasses(const OpRegistry& registry);

// The rules of a built-in pass. One that is written in C++ has none.
absl::StatusOr<PassSpec> RulesOf(const Pass& pass);

// What the built-in rules and the targets' rules may call.
Callbacks BuiltInCallbacks();

// The .pbtxt files under passes/, named by their paths.
std::span<const TextFile> BuiltInPassFiles();

inline constexpr std::string_view kLegalizePass = "legalize_pass";

}  // namespace graphfuse
