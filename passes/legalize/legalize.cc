#include "graphfuse/passes/legalize/legalize.h"

#include <absl/cleanup/cleanup.h>

#include "graphfuse/rewrite/driver.h"

namespace graphfuse {
namespace {

absl::StatusOr<std::vector<Rule>> CompileLowerings(std::span<const RuleSpec> specs, const OpRegistry& registry,
                                                   const Callbacks& callbacks) {
  GF_ASSIGN_OR_RETURN(std::vector<Rule> rules, CompileRules(specs, registry, callbacks));
  for (Rule& rule : rules) rule.SetLowering();
  return rules;
}

// The rule that did it, or null.
const Rule* LowerByRule(PassContext& context, Node& node, std::span<const Rule> rules) {
  const auto found = std::ranges::find_if(
      rules, [&](const Rule& rule) { return rule.root_op() == node.op() && rule.Apply(context, node, nullptr); });
  return found == rules.end() ? nullptr : &*found;
}

bool Decompose(PassContext& context, Node& node) {
  const OpDef* def = context.registry.Find(node.op());
  if (def == nullptr || !def->is_composite()) return false;
  Edit edit(context, node, EditKind::kLowering);
  const absl::StatusOr<Values> results = edit.builder().Decompose(*def, node.operands(), node.attributes());
  return results.ok() && !edit.Replace(node, *results);
}

// The parts of an fc or a convolution are new throughout, so a model with no other lowering needs no more simplifying.
bool LeavesNothingToTidy(std::string_view op) { return op == "fc" || op.starts_with("conv"); }

absl::Status Legalize(PassContext& context, std::span<const Rule> general, const Callbacks& callbacks) {
  const Target& target = context.target;
  GF_ASSIGN_OR_RETURN(const std::vector<Rule> own,
                      CompileLowerings(target.lowering_rules(), context.registry, callbacks));
  // The last node goes first, so that a rule sees the ops before its root as they were.
  std::vector<Node*> pending;
  context.graph.body().Walk([&](Node& node) { pending.push_back(&node); });
  const int64_t limit = context.rewrites + 100 + 40 * std::ssize(pending);
  context.rewriter.Observe([&](Node& node) {
    if (node.provenance().rewrite > context.rewrites) pending.push_back(&node);
  });
  const absl::Cleanup stop_observing = [&] { context.rewriter.Observe(nullptr); };
  absl::flat_hash_map<int, const Rule*> own_rule_of_rewrite;
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    const Refusal why = node.is_erased() || node.is_opaque() ? std::nullopt : target.Judge(node, context.format);
    if (!why || EraseIfDead(context, node) > 0) continue;
    const auto place = [&] {
      const auto maker = own_rule_of_rewrite.find(node.provenance().rewrite);
      return maker == own_rule_of_rewrite.end() ? target.PlaceOf(node.op()) : maker->second->place();
    };
    if (const Rule* rule = LowerByRule(context, node, own)) {
      own_rule_of_rewrite[context.rewrites] = rule;
    } else if (!LowerByRule(context, node, general) && !Decompose(context, node)) {
      // A format's own op that we know too little about to take apart stays, as an opaque one does.
      if (node.is_native() && node.provenance().record >= 0 && !target.Lists(node.op())) continue;
      return Invalid("{}: target {} cannot express {}: {}", place(), target.name(), node.Describe(), *why);
    }
    context.untidy |= !LeavesNothingToTidy(node.op());
    if (context.rewrites > limit)
      return Invalid("{}: the lowering rules of target {} never settle on {}", place(), target.name(), node.op());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Pass> MakeLegalizePass(const PassSpec& spec, const OpRegistry& registry, const Callbacks& callbacks) {
  GF_ASSIGN_OR_RETURN(std::vector<Rule> rules, CompileLowerings(spec.rules, registry, callbacks));
  return Pass{spec.name, spec.doc, Stage::kLegalize, [rules = std::move(rules), callbacks](PassContext& context) {
                return Legalize(context, rules, callbacks);
              }};
}

absl::Status Unfuse(PassContext& context) {
  if (context.stage != Stage::kSimplify) return absl::OkStatus();
  for (const OpDef& def : context.registry.all()) {
    if (!def.fused || def.canonical || !def.is_composite() || context.target.BuildsOn(def.name())) continue;
    ForEachNode(context, def.name(), [&](Node& node) {
      const auto is_used = [](const Value& result) { return !result.uses().empty(); };
      if (!node.is_opaque() && context.target.Judge(node, context.format, is_used)) Decompose(context, node);
    });
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
