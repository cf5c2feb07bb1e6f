#pragma once

#include "graphfuse/ops/builder.h"
#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

// Takes apart each op that the target lacks: by the target's rules, by those of `spec`, or by its decomposition.
absl::StatusOr<Pass> MakeLegalizePass(const PassSpec& spec, const OpRegistry& registry, const Callbacks& callbacks);

// Takes apart the model's own fused ops that the target lacks, so that their parts can fuse in its way.
absl::Status Unfuse(PassContext& context);

}  // namespace graphfuse
