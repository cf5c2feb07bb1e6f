// The simplifying passes that are written in C++.
#pragma once

#include "graphfuse/rewrite/edit.h"

namespace graphfuse {

absl::Status RemoveDeadCode(PassContext& context);

// Also folds integers that follow from static shapes. It stays within the context's growth limit.
absl::Status FoldConstants(PassContext& context);

// Where the condition is constant, or where the other side could only end in an error.
absl::Status InlineConstantBranches(PassContext& context);

// Merges equal nodes, equal small constants, and integers that are the same function of the input shapes.
absl::Status MergeCommonSubexpressions(PassContext& context);

// Merges equal weights, where the format's runtime allows that.
absl::Status ShareWeights(PassContext& context);

// Shortens chains of reshapes, and gives a reshape a constant shape where that says the same.
absl::Status SimplifyReshapes(PassContext& context);

// Merges transposes, also across elementwise ops and across reshapes that merge and split the same dims.
absl::Status SimplifyTransposes(PassContext& context);

// Slices that together cover an axis become one split.
absl::Status MergeSiblingSlices(PassContext& context);

// A gather that takes every element, in order, is a reshape.
absl::Status RemoveIdentityGathers(PassContext& context);

// An elementwise op that broadcasts anyway reads a tensor as it was before it was expanded or filled.
absl::Status NarrowBroadcasts(PassContext& context);

// A size is read from the input that it comes from, so that later tensors are free to fuse away.
absl::Status ReadSizesAtTheirSource(PassContext& context);

// For a node whose result is its first operand under another shape: spells it as the shortest reshape, if any is
// better.
void ReplaceByReshape(PassContext& context, Node& node);

// Nothing if it is not a valid permutation of a known rank.
std::optional<Ints> PermOf(const Node& transpose);

// The write of a variable stays an op whatever computes its value, so folding or merging that gains nothing.
inline bool IsStored(const Value* value) {
  return std::ranges::any_of(value->uses(), [](const Use& use) { return use.node->op() == kStoreOp; });
}

}  // namespace graphfuse
