#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {

absl::Status RemoveDeadCode(PassContext& context) {
  // Erasing takes only earlier nodes with it, which the walk has passed.
  context.graph.body().Walk([&](Node& node) { context.rewrites += EraseIfDead(context, node); });
  context.rewriter.EraseUnusedConstants();
  return absl::OkStatus();
}

}  // namespace graphfuse
