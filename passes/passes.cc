#include "graphfuse/passes/passes.h"

#include <mutex>

#include "graphfuse/passes/finish/finish.h"
#include "graphfuse/passes/fuse/fuse.h"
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
  bool on_request = false;
};

constexpr Entry kPipeline[] = {
    // First, because a dead reader makes an interior value look as if it escaped.
    {Stage::kSimplify, "dead_code_pass", RemoveDeadCode, "Erases the nodes and weights that no output depends on."},
    {Stage::kSimplify, "unfuse_pass", Unfuse, "Takes apart the model's fused ops that the target lacks."},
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
    {Stage::kSimplify, "shape_source_pass", ReadSizesAtTheirSource,
     "Reads each size from the input that it comes from."},
    {Stage::kSimplify, "identity_gather_pass", RemoveIdentityGathers,
     "A gather that takes every element in order becomes a reshape."},
    {Stage::kSimplify, "narrow_broadcast_pass", NarrowBroadcasts,
     "Leaves a tensor small where its reader broadcasts it anyway, as with most masks."},
    {Stage::kSimplify, "scalar_operand_pass"},

    // Spelled-out forms come first, before their constants are folded into the ops around them.
    {Stage::kFuse, "scale_expansion_pass"},
    {Stage::kFuse, "reciprocal_fuse_pass"},
    {Stage::kFuse, "rms_norm_fuse_pass"},
    {Stage::kFuse, "layer_norm_fuse_pass"},
    {Stage::kFuse, "group_norm_fuse_pass"},
    {Stage::kFuse, "gelu_fuse_pass"},
    {Stage::kFuse, "silu_fuse_pass"},
    {Stage::kFuse, "hard_swish_fuse_pass"},
    {Stage::kFuse, "hard_sigmoid_fuse_pass", nullptr, "", /*on_request=*/true},
    {Stage::kFuse, "rotary_embedding_fuse_pass"},
    {Stage::kFuse, "pad_conv_fuse_pass"},
    {Stage::kFuse, "conv_bias_fuse_pass"},
    {Stage::kFuse, "conv_bn_fuse_pass"},
    {Stage::kFuse, "conv_scale_fuse_pass"},
    {Stage::kFuse, "affine_conv_fuse_pass"},
    {Stage::kFuse, "conv_merge_pass"},
    {Stage::kFuse, "gate_factoring_pass"},
    {Stage::kFuse, "fc_fuse_pass"},
    {Stage::kFuse, "batch_first_pass", nullptr, "", /*on_request=*/true},
    {Stage::kFuse, "quick_gelu_pass", nullptr, "", /*on_request=*/true},
    {Stage::kFuse, "nan_guard_removal_pass"},
    {Stage::kFuse, "matmul_transpose_fuse_pass"},
    {Stage::kFuse, "matmul_scale_fuse_pass"},
    {Stage::kFuse, "sdpa_fuse_pass"},
    {Stage::kFuse, "multihead_attention_fuse_pass"},
    {Stage::kFuse, "embedding_eltwise_layernorm_fuse_pass"},
    {Stage::kFuse, "fc_elementwise_layernorm_fuse_pass"},
    {Stage::kFuse, "unread_row_pass", SkipUnreadRows,
     "Computes only the row that a gather or a slice reads, as in a classifier's last layer."},
    {Stage::kFuse, "residual_spelling_pass", nullptr, "", /*on_request=*/true},

    {Stage::kFinish, "attention_mask_pass"},
    {Stage::kFinish, "packed_qkv_fuse_pass"},
    {Stage::kFinish, "gated_activation_fuse_pass"},
    {Stage::kFinish, "sibling_fc_fuse_pass", MergeSiblingFcs,
     "Three or more fc ops that read one tensor become one, and a split.", /*on_request=*/true},
    {Stage::kFinish, "skip_norm_fuse_pass"},
    {Stage::kFinish, "fc_epilogue_fuse_pass", FuseFcEpilogues,
     "An fc takes in the activation and the residual after it."},
    {Stage::kFinish, "conv_epilogue_fuse_pass", FuseConvEpilogues,
     "A convolution takes in the residual, the activation and the affine after it."},
    {Stage::kFinish, "scale_fuse_pass"},
    // Last, because nothing can be folded into a weight once it is shared.
    {Stage::kFinish, "weight_sharing_pass", ShareWeights, "Stores equal weights once."},
    {Stage::kLegalize, kLegalizePass},
};

// Whether the graph has ever had each op that the pattern calls by name.
bool MayFit(const RuleSpec& rule, const Graph& graph) {
  for (const std::string_view text : rule.match) {
    for (size_t end = text.find('('); end != std::string_view::npos; end = text.find('(', end + 1)) {
      size_t start = end;
      while (start > 0 && IsNamePart(text[start - 1])) --start;
      if (start < end && graph.NodesOf(text.substr(start, end - start)).empty()) return false;
    }
  }
  return true;
}

// Compiles its rules when a graph first has a use for one. To compile them all takes longer than a small model does.
class LazyPass {
 public:
  LazyPass(PassSpec spec, Stage stage, const OpRegistry& registry)
      : spec_(std::move(spec)), stage_(stage), registry_(registry) {}

  absl::Status Run(PassContext& context) {
    const auto may_fit = [&](const RuleSpec& rule) { return MayFit(rule, context.graph); };
    if (stage_ != Stage::kLegalize && !context.near_misses && std::ranges::none_of(spec_.rules, may_fit))
      return absl::OkStatus();
    std::call_once(compiled_, [&] {
      pass_ = stage_ == Stage::kLegalize ? MakeLegalizePass(spec_, registry_, BuiltInCallbacks())
                                         : MakeRulePass(spec_, stage_, registry_, BuiltInCallbacks());
    });
    return pass_.ok() ? pass_->run(context) : pass_.status();
  }

 private:
  PassSpec spec_;
  Stage stage_;
  const OpRegistry& registry_;
  std::once_flag compiled_;
  absl::StatusOr<Pass> pass_;
};

absl::StatusOr<Pass> Load(const Entry& entry, const OpRegistry& registry) {
  Pass pass{std::string(entry.name), std::string(entry.doc), entry.stage, entry.run, entry.on_request};
  if (entry.run != nullptr) return pass;
  GF_ASSIGN_OR_RETURN(PassSpec spec, RulesOf(pass));
  pass.doc = spec.doc;
  pass.run = std::bind_front(&LazyPass::Run, std::make_shared<LazyPass>(std::move(spec), entry.stage, registry));
  return pass;
}

}  // namespace

absl::StatusOr<PassSpec> RulesOf(const Pass& pass) {
  const std::span<const TextFile> files = BuiltInPassFiles();
  const TextFile* file = FindNamed(files, fmt::format("passes/{}/{}.pbtxt", NameOf(pass.stage), pass.name));
  return file ? ParsePassFile(*file) : PassSpec{pass.name, pass.doc};
}

Callbacks BuiltInCallbacks() {
  Callbacks all;
  for (const Callbacks& some : {ActivationCallbacks(), HeadCallbacks(), ScoreCallbacks(), SiblingCallbacks()})
    all.insert(some.begin(), some.end());
  return all;
}

absl::StatusOr<std::vector<Pass>> BuiltInPasses(const OpRegistry& registry) {
  std::vector<Pass> passes;
  for (const Entry& entry : kPipeline) {
    GF_ASSIGN_OR_RETURN(passes.emplace_back(), Load(entry, registry));
  }
  return passes;
}

}  // namespace graphfuse
