// The finishing passes that are written in C++.
#pragma once

#include "graphfuse/rewrite/edit.h"

namespace graphfuse {

// Each fc, or each convolution, takes in as many of the ops after it as the target allows.
absl::Status FuseFcEpilogues(PassContext& context);
absl::Status FuseConvEpilogues(PassContext& context);

// Three or more fc ops that read one tensor become one, and a split.
absl::Status MergeSiblingFcs(PassContext& context);

Callbacks SiblingCallbacks();

}  // namespace graphfuse
