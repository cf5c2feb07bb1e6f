#include "graphfuse/ops/semantics.h"
#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {
namespace {

constexpr int kLookAhead = 32;

// Whether, after this side of the branch, an op that always runs gets an operand of a rank that it cannot take.
// Tracing leaves such sides behind for each `if x.dim() == 2`.
bool LeadsToWrongRank(const Node& branch, int side, const OpRegistry& registry) {
  absl::flat_hash_map<const Value*, Type> assumed;
  for (const Value* result : branch.results())
    assumed[result] = branch.regions()[side]->results()[result->result_index()]->type();
  const Node* node = branch.next();
  for (int seen = 0; seen < kLookAhead && node->next() != nullptr; ++seen, node = node->next()) {
    const OpDef* def = registry.Find(node->op());
    if (def == nullptr || (node->is_opaque() && def->opaque_reason.empty())) continue;
    OpCall call = CallOf(*node, *def);
    bool is_affected = false;
    for (int i = 0; i < call.size(); ++i) {
      const auto found = assumed.find(node->operand(i));
      if (found == assumed.end()) continue;
      const Type& type = *(call.operands[i].type = &found->second);
      const SlotCompat* slot = i < std::ssize(def->compat.inputs) ? &def->compat.inputs[i] : nullptr;
      if (slot && type.has_rank() && (type.rank() < slot->min_rank || type.rank() > slot->max_rank)) return true;
      is_affected = true;
    }
    const absl::StatusOr<Types> types = is_affected ? InferResults(registry, call) : Types();
    for (size_t i = 0; types.ok() && i < types->size(); ++i) assumed[node->result(i)] = (*types)[i];
  }
  return false;
}

// The side that every successful run takes, if that is known.
std::optional<int> SideOf(const Node& branch, const OpRegistry& registry) {
  const std::optional<Ints> condition = branch.operand(0)->type().StaticContents();
  if (condition && condition->size() == 1) return condition->front() == 0;
  const bool first_fails = LeadsToWrongRank(branch, 0, registry);
  return first_fails == LeadsToWrongRank(branch, 1, registry) ? std::nullopt : std::optional<int>(first_fails);
}

void Inline(PassContext& context, Node& branch, int side) {
  const Region& taken = *branch.regions()[side];
  for (Node& inner : taken) context.rewriter.MoveBefore(inner, branch);
  for (Value* result : branch.results())
    context.rewriter.ReplaceUses(*result, *taken.results()[result->result_index()]);
  // The other region never runs, so its effects go with it.
  context.rewriter.Erase(branch);
  context.types_stale = true;
  ++context.rewrites;
}

}  // namespace

absl::Status InlineConstantBranches(PassContext& context) {
  for (Node* node : context.graph.NodesOf("branch")) {
    const std::optional<int> side = node->is_erased() ? std::nullopt : SideOf(*node, context.registry);
    if (!side) continue;
    std::vector<Node*> alike;
    for (const Use& use : node->operand(0)->uses()) {
      if (use.node->op() == "branch" && use.node->parent() == node->parent()) alike.push_back(use.node);
    }
    for (Node* branch : alike) Inline(context, *branch, *side);
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
