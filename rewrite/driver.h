// Applies rules until none fits.
#pragma once

#include <span>
#include <vector>

#include "graphfuse/rewrite/rule.h"

namespace graphfuse {

// Tries each rule, in order, at every node of its root op, inside regions too. After that only the surroundings of a
// rewrite are tried again. Fails if the rules never settle.
absl::Status ApplyRules(PassContext& context, std::span<const Rule> rules);

absl::StatusOr<std::vector<Rule>> CompileRules(std::span<const RuleSpec> specs, const OpRegistry& registry,
                                               const Callbacks& callbacks = {});

// A pass that applies the rules of `spec`. The registry must outlive it.
absl::StatusOr<Pass> MakeRulePass(const PassSpec& spec, Stage stage, const OpRegistry& registry,
                                  const Callbacks& callbacks = {});

}  // namespace graphfuse
