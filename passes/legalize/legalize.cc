#include "graphfuse/passes/legalize/legalize.h"

#include <absl/cleanup/cleanup.h>

#include "graphfuse/rewrite/driver.h"

namespace graphfuse {
namespace {

absl::StatusOr<std::vector<Rule>> CompileLowerings(std::span<const RuleSpec> specs, const OpRegistry& registry) {
  GF_ASSIGN_OR_RETURN(std::vector<Rule> rules, CompileRules(specs, registry));
  for (Rule& rule : rules) rule.SetLowering();
  return rules;
}

bool LowerByRule(PassContext& context, Node& node, std::span<const Rule> rules) {
  return std::ranges::any_of(
      rules, [&](const Rule& rule) { return rule.root_op() == node.op() && rule.Apply(context, node, nullptr); });
}

bool Decompose(PassContext& context, Node& node) {
  const OpDef* def = context.registry.Find(node.op());
  if (def == nullptr || !def->is_composite()) return false;
  Edit edit(context, node, EditKind::kLowering);
  const absl::StatusOr<Values> results = edit.builder().Decompose(*def, node.operands(), node.attributes());
  return results.ok() && !edit.Replace(node, *results);
}

absl::Status Legalize(PassContext& context, std::span<const Rule> general) {
  GF_ASSIGN_OR_RETURN(const std::vector<Rule> own, CompileLowerings(context.target.lowering_rules(), context.registry));
  std::vector<Node*> worklist;
  context.graph.body().Walk([&](Node& node) { worklist.push_back(&node); });
  const int first_rewrite = context.rewrites;
  const int64_t limit = first_rewrite + 100 + 20 * std::ssize(worklist);
  context.rewriter.Observe([&](Node& node) {
    if (node.provenance().rewrite > context.rewrites) worklist.push_back(&node);
  });
  const absl::Cleanup stop_observing = [&] { context.rewriter.Observe(nullptr); };
  for (size_t i = 0; i < worklist.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows meanwhile.
    Node& node = *worklist[i];
    if (node.is_erased() || node.is_opaque()) continue;
    const Refusal why = context.target.Judge(node, context.format);
    if (!why || LowerByRule(context, node, own) || LowerByRule(context, node, general) || Decompose(context, node)) {
      if (context.rewrites > limit)
        return Invalid("the lowering rules of target {} never settle", context.target.name());
      continue;
    }
    return Invalid("target {} cannot express {}: {}", context.target.name(), node.Describe(), *why);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Pass> MakeLegalizePass(const PassSpec& spec, const OpRegistry& registry) {
  GF_ASSIGN_OR_RETURN(std::vector<Rule> rules, CompileLowerings(spec.rules, registry));
  return Pass{spec.name, spec.doc, Stage::kLegalize,
              [rules = std::move(rules)](PassContext& context) { return Legalize(context, rules); }};
}

}  // namespace graphfuse
