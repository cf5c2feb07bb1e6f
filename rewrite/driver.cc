#include "graphfuse/rewrite/driver.h"

#include <absl/cleanup/cleanup.h>

namespace graphfuse {
namespace {

// The nodes at which a pattern of `depth` ops may have come to fit.
std::vector<Node*> Surroundings(const std::vector<Node*>& touched, size_t depth) {
  std::vector<Node*> found;
  absl::flat_hash_set<const Node*> seen;
  const auto add = [&](Node* node) {
    if (!node->is_erased() && seen.insert(node).second) found.push_back(node);
  };
  std::ranges::for_each(touched, add);
  for (size_t begin = 0; --depth > 0;) {
    for (const size_t end = found.size(); begin < end; ++begin) {
      for (const Value* result : found[begin]->results()) {
        for (const Use& use : result->uses()) add(use.node);
      }
    }
  }
  return found;
}

using RulesByRoot = absl::flat_hash_map<std::string_view, std::vector<const Rule*>, StringHash>;

// A rule is tried only for the sake of its near misses if the graph lacks an op that it matches, or the target the
// fused op that it makes.
RulesByRoot RulesThatMayFit(const PassContext& context, std::span<const Rule> rules) {
  const auto is_there = [&](const Pattern::Op& op) {
    const std::span<Node* const> nodes = context.graph.NodesOf(op.def->name());
    return !std::all_of(nodes.rbegin(), nodes.rend(), std::mem_fn(&Node::is_erased));
  };
  RulesByRoot by_root;
  for (const Rule& rule : rules) {
    const OpDef* made = rule.made_op();
    const bool is_wanted = !made || !made->fused || made->canonical || context.target.Lists(made->name()) ||
                           context.target.BuildsOn(made->name());
    if (context.near_misses || (is_wanted && std::ranges::all_of(rule.pattern().ops, is_there)))
      by_root[rule.root_op()].push_back(&rule);
  }
  return by_root;
}

}  // namespace

absl::Status ApplyRules(PassContext& context, std::span<const Rule> rules) {
  std::vector<Node*> worklist, touched;
  RulesByRoot by_root = RulesThatMayFit(context, rules);
  size_t depth = 1;
  for (const Rule& rule : rules) {
    depth = std::max(depth, rule.pattern().ops.size());
    const auto found = by_root.find(rule.root_op());
    if (found == by_root.end() || found->second.front() != &rule) continue;
    const std::span<Node* const> roots = context.graph.NodesOf(rule.root_op());
    worklist.insert(worklist.end(), roots.begin(), roots.end());
  }
  // A refused edit touches nodes too, so they count only once it is committed.
  context.rewriter.Observe([&](Node& node) { touched.push_back(&node); });
  const absl::Cleanup stop_observing = [&] { context.rewriter.Observe(nullptr); };
  const int64_t limit = context.rewrites + 100 + 10 * int64_t{context.graph.node_count()};
  std::vector<std::pair<const Node*, NearMiss>> misses;

  while (!worklist.empty()) {
    for (Node* node : worklist) {
      const auto candidates = node->is_erased() ? by_root.end() : by_root.find(node->op());
      if (candidates == by_root.end()) continue;
      NearMiss nearest;
      const bool applied = std::ranges::any_of(candidates->second, [&](const Rule* rule) {
        const size_t before = touched.size();
        NearMiss miss;
        if (rule->Apply(context, *node, context.near_misses ? &miss : nullptr)) return true;
        touched.resize(before);
        if (miss.matched * 64 - miss.wanted > nearest.matched * 64 - nearest.wanted) nearest = std::move(miss);
        return false;
      });
      if (context.rewrites > limit) return Invalid("the rules never settle");
      if (!applied && nearest.matched > 0) misses.emplace_back(node, std::move(nearest));
    }
    worklist = Surroundings(std::exchange(touched, {}), depth);
    if (!worklist.empty()) by_root = RulesThatMayFit(context, rules);
  }

  absl::flat_hash_set<const Node*> reported;
  for (auto miss = misses.rbegin(); miss != misses.rend(); ++miss) {
    if (miss->first->is_erased() || !reported.insert(miss->first).second) miss->first = nullptr;
  }
  for (auto& [node, miss] : misses) {
    miss.pass = context.pass;
    if (node != nullptr) context.near_misses->push_back(std::move(miss));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Rule>> CompileRules(std::span<const RuleSpec> specs, const OpRegistry& registry,
                                               const Callbacks& callbacks) {
  std::vector<Rule> rules;
  for (const RuleSpec& spec : specs) {
    if (!spec.format.empty() && !registry.HasDialect(spec.format)) continue;
    GF_ASSIGN_OR_RETURN(Rule rule, Rule::Compile(spec, registry, callbacks));
    rules.push_back(std::move(rule));
  }
  return rules;
}

absl::StatusOr<Pass> MakeRulePass(const PassSpec& spec, Stage stage, const OpRegistry& registry,
                                  const Callbacks& callbacks) {
  GF_ASSIGN_OR_RETURN(std::vector<Rule> rules, CompileRules(spec.rules, registry, callbacks));
  return Pass{spec.name, spec.doc, stage,
              [rules = std::move(rules)](PassContext& context) { return ApplyRules(context, rules); }};
}

}  // namespace graphfuse
