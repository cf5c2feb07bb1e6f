#include "graphfuse/passes/passes.h"

#include "graphfuse/passes/legalize/legalize.h"
#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/driver.h"

namespace graphfuse {
namespace {

struct Entry {
  Stage stage;
  std::string_view name;
  // For a pass in C++. The others are the files passes/<stage>/<name>.pbtxt.
  absl::Status (*run)(PassContext&) = nullptr;
  std::string_view doc;
};

constexpr Entry kPipeline[] = {
    // First, because a dead reader makes an interior value look as if it escaped.
    {Stage::kSimplify, "dead_code_pass", RemoveDeadCode, "Erases the nodes and weights that no output depends on."},
    {Stage::kSimplify, "constant_folding_pass", FoldConstants, "Computes ahead of time what no input affects."},
    {Stage::kSimplify, "dropout_removal_pass"},
    {Stage::kSimplify, "identity_removal_pass"},
    {Stage::kSimplify, "broadcast_axis_pass"},
    {Stage::kSimplify, "neutral_op_removal_pass"},
    {Stage::kSimplify, "transpose_pass", SimplifyTransposes,
     "Merges and cancels transposes, also across elementwise ops."},
    {Stage::kSimplify, "reshape_pass", SimplifyReshapes,
     "Shortens chains of reshapes, and frees them from shape arithmetic."},
    {Stage::kSimplify, "common_subexpression_pass", MergeCommonSubexpressions, "Computes each thing once."},
    // After merging, so that what one branch shows about its condition reaches the others.
    {Stage::kSimplify, "constant_branch_pass", InlineConstantBranches,
     "Replaces a conditional by the branch that it always takes."},
    {Stage::kSimplify, "chain_pass"},
    {Stage::kSimplify, "sibling_slice_pass", MergeSiblingSlices,
     "Slices that together cover an axis become one split."},
    {Stage::kFuse, "pad_conv_fuse_pass"},
    {Stage::kFuse, "conv_bias_fuse_pass"},
    {Stage::kFuse, "conv_bn_fuse_pass"},
    {Stage::kFuse, "conv_scale_fuse_pass"},
    {Stage::kFuse, "hard_swish_fuse_pass"},
    {Stage::kFuse, "reciprocal_fuse_pass"},
    {Stage::kFuse, "fc_fuse_pass"},
    {Stage::kFuse, "fc_elementwise_layernorm_fuse_pass"},
    // Last, because nothing can be folded into a weight once it is shared.
    {Stage::kFuse, "weight_sharing_pass", ShareWeights, "Stores equal weights once."},
    {Stage::kLegalize, kLegalizePass},
};

absl::StatusOr<Pass> Load(const Entry& entry, const OpRegistry& registry) {
  if (entry.run != nullptr) return Pass{std::string(entry.name), std::string(entry.doc), entry.stage, entry.run};
  const std::span<const TextFile> files = BuiltInPassFiles();
  const TextFile* file = FindNamed(files, fmt::format("passes/{}/{}.pbtxt", NameOf(entry.stage), entry.name));
  GF_CHECK(file != nullptr);
  GF_ASSIGN_OR_RETURN(const PassSpec spec, ParsePassFile(*file));
  return entry.stage == Stage::kLegalize ? MakeLegalizePass(spec, registry) : MakeRulePass(spec, entry.stage, registry);
}

}  // namespace

absl::StatusOr<std::vector<Pass>> BuiltInPasses(const OpRegistry& registry) {
  std::vector<Pass> passes;
  for (const Entry& entry : kPipeline) {
    GF_ASSIGN_OR_RETURN(passes.emplace_back(), Load(entry, registry));
  }
  return passes;
}

}  // namespace graphfuse
