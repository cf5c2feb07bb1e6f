// The pattern detector. It starts from a root and follows operands, so one attempt costs the size of the pattern.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "graphfuse/rewrite/pass.h"
#include "graphfuse/rewrite/pattern.h"

namespace graphfuse {

struct Match {
  absl::InlinedVector<Node*, 8> nodes;     // One for each op of the pattern. A node may appear twice.
  absl::InlinedVector<Value*, 16> values;  // One for each variable. Null for an absent optional operand.
};

// Binds the variables of a match, those of attributes too. Refuses if one name is bound to two different things.
Refusal BindMatch(const Pattern& pattern, const Match& match, Scope& scope);

// Offers each way in which `pattern` fits at `root` to `accept`, until that refuses none. True if one was accepted.
// Otherwise `nearest`, unless it is null, gets the attempt that came furthest.
bool Detect(const Pattern& pattern, Node& root, absl::FunctionRef<Refusal(const Match&)> accept, NearMiss* nearest);

}  // namespace graphfuse
