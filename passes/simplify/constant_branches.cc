#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {

absl::Status InlineConstantBranches(PassContext& context) {
  for (Node* node : context.graph.NodesOf("branch")) {
    const std::optional<Ints> condition = node->is_erased() ? std::nullopt : node->operand(0)->type().StaticContents();
    if (!condition || condition->size() != 1) continue;
    const Region& taken = *node->regions()[condition->front() == 0];
    for (Node& inner : taken) context.rewriter.MoveBefore(inner, *node);
    for (Value* result : node->results())
      context.rewriter.ReplaceUses(*result, *taken.results()[result->result_index()]);
    // The other region never runs, so its effects go with it.
    context.rewriter.Erase(*node);
    context.types_stale = true;
    ++context.rewrites;
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
