#pragma once

#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

// The pass that lowers each op that the target lacks: by the target's own rules, else by those of `spec`, else by the
// op's decomposition. It fails on an op that is left.
absl::StatusOr<Pass> MakeLegalizePass(const PassSpec& spec, const OpRegistry& registry);

}  // namespace graphfuse
