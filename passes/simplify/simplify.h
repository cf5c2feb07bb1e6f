// The simplifying passes that are written in C++.
#pragma once

#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

absl::Status RemoveDeadCode(PassContext& context);

// Also folds integers that follow from static shapes. It stays within the context's growth limit.
absl::Status FoldConstants(PassContext& context);

}  // namespace graphfuse
