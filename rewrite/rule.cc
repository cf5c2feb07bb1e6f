#include "graphfuse/rewrite/rule.h"

namespace graphfuse {
namespace {

// Checks the attributes and the number of operands of each op that an expression builds.
absl::Status CheckCalls(const Expr& expr, const OpRegistry& registry) {
  absl::Status status;
  expr.Walk([&](const Expr& call) {
    const OpDef* def = call.kind == Expr::Kind::kCall ? registry.Find(call.name) : nullptr;
    if (def == nullptr) return;
    OpCompat used;
    for (const std::string& name : call.attribute_names) {
      if (name != Expr::kRest) used.AddAttr(name);
    }
    status.Update(At(call.name, Complete(used, def->compat, Unmentioned::kFree).status()));
    const std::vector<SlotCompat>& slots = def->compat.inputs;
    if (call.operands.size() > slots.size() && (slots.empty() || !slots.back().variadic)) {
      status.Update(Invalid("{} takes at most {} operands", call.name, slots.size()));
    }
  });
  return status;
}

const Use* FirstOutsideUse(const Value& value, const Match& match) {
  const auto found =
      std::ranges::find_if(value.uses(), [&](const Use& use) { return !Contains(match.nodes, use.node); });
  return found == value.uses().end() ? nullptr : &*found;
}

// A replacement may compute, on its way, what is as large as a weight that it replaces.
int64_t LargestConstantBytes(const Match& match) {
  size_t bytes = 0;
  for (const Value* value : match.values)
    bytes = std::max(bytes, value && value->data() ? value->data()->byte_size() : 0);
  return static_cast<int64_t>(bytes);
}

}  // namespace

absl::StatusOr<Rule> Rule::Compile(const RuleSpec& spec, const OpRegistry& registry, const Callbacks& callbacks) {
  Rule rule;
  rule.kind_ = spec.exact ? EditKind::kExact : EditKind::kRounds;
  rule.place_ = spec.place.empty() ? "rule" : spec.place;
  GF_RETURN_IF_ERROR(At(rule.place_, rule.CompileBody(spec, registry, callbacks)));
  return rule;
}

absl::Status Rule::CompileBody(const RuleSpec& spec, const OpRegistry& registry, const Callbacks& callbacks) {
  GF_ASSIGN_OR_RETURN(pattern_, Pattern::Compile(spec.match, registry));
  Strings bound = pattern_.Names();
  const auto is_callback = [&](const std::string& name) {
    const auto found = callbacks.find(name);
    if (found != callbacks.end()) callbacks_.insert(*found);
    return found != callbacks.end();
  };
  const auto result_named = [&](const std::string& name) {
    const int variable = static_cast<int>(std::ranges::find(pattern_.variables, name) - pattern_.variables.begin());
    return pattern_.IsResult(variable) ? variable : -1;
  };
  const auto add_statement = [&](const std::string& text, bool builds) -> absl::Status {
    GF_ASSIGN_OR_RETURN(Statement statement, ParseStatement(text));
    const auto is_callable = [&](const std::string& name) {
      return is_callback(name) || (builds && (registry.Find(name) || Contains(name, '.')));
    };
    GF_RETURN_IF_ERROR(CheckNames(statement.value, bound, is_callable));
    GF_RETURN_IF_ERROR(CheckCalls(statement.value, registry));
    for (const std::string& target : statement.targets) {
      if (builds && result_named(target) >= 0 && !Contains(replaced_, result_named(target))) {
        replaced_.push_back(result_named(target));
      } else if (target != "_" && Contains(bound, target)) {
        return Invalid("{} is already bound", target);
      }
      bound.push_back(target);
    }
    (builds ? replacement_ : lets_).push_back(std::move(statement));
    return absl::OkStatus();
  };
  for (const std::string& text : spec.let) GF_RETURN_IF_ERROR(At(Quote(text, '"'), add_statement(text, false)));
  for (const std::string& text : spec.require) {
    GF_ASSIGN_OR_RETURN(guards_.emplace_back(), At(Quote(text, '"'), ParseExpr(text)));
    GF_RETURN_IF_ERROR(At(Quote(text, '"'), CheckNames(guards_.back(), bound, is_callback)));
  }
  for (const std::string& text : spec.replace) GF_RETURN_IF_ERROR(At(Quote(text, '"'), add_statement(text, true)));
  const int root = pattern_.ops[0].results[0];
  if (!Contains(replaced_, root))
    return Invalid("the replacement does not assign {}", SpellName(pattern_.variables[root]));
  const Statement& last = replacement_.back();
  if (last.value.kind == Expr::Kind::kCall && Contains(last.targets, pattern_.variables[root]))
    made_op_ = registry.Find(last.value.name);
  std::iter_swap(replaced_.begin(), std::ranges::find(replaced_, root));
  for (const std::string& name : spec.shared) {
    if (shared_.emplace_back(result_named(name)) < 0)
      return Invalid("shared {} is no result of the pattern", Quote(name));
  }
  return absl::OkStatus();
}

bool Rule::Apply(PassContext& context, Node& root, NearMiss* nearest) const {
  return Detect(
      pattern_, root, [&](const Match& match) { return Rewrite(context, match); }, nearest);
}

Refusal Rule::CheckInterior(const Match& match) const {
  const auto among = [&](const std::vector<int>& variables, const Value* value) {
    return std::ranges::any_of(variables, [&](int variable) { return match.values[variable] == value; });
  };
  for (const Node* node : match.nodes) {
    if (Refusal why = CheckTouchable(*node, kind_)) return why;
    for (const Value* result : node->results()) {
      if (among(shared_, result)) continue;
      for (int variable = 0; variable < std::ssize(match.values); ++variable) {
        if (match.values[variable] == result && !pattern_.IsResult(variable)) {
          return fmt::format("{} is inside the pattern and also its operand", SpellName(result->name()));
        }
      }
      const Use* outside = among(replaced_, result) ? nullptr : FirstOutsideUse(*result, match);
      if (outside == nullptr) continue;
      const std::string reader =
          outside->node->op() == kReturnOp ? "an output" : "read by " + outside->node->Describe();
      return fmt::format("{} is also {}", SpellName(result->name()), reader);
    }
  }
  return std::nullopt;
}

Refusal Rule::Rewrite(PassContext& context, const Match& match) const {
  BuildScope scope(nullptr, &callbacks_);
  if (Refusal why = BindMatch(pattern_, match, scope)) return why;
  for (const Statement& statement : lets_) {
    if (const absl::Status status = scope.Execute(statement); !status.ok()) return MessageOf(status);
  }
  for (const Expr& guard : guards_) {
    if (!scope.Holds(guard)) return context.near_misses ? scope.ExplainFailure(guard) : "";
  }
  if (Refusal why = CheckInterior(match)) return why;

  // The new nodes go where the root was, or before an earlier reader of another result that they replace.
  Node* place = match.nodes[0];
  absl::InlinedVector<int, 2> needed;
  for (const int variable : replaced_) {
    const Value& value = *match.values[variable];
    if (FirstOutsideUse(value, match) != nullptr) needed.push_back(variable);
    if (value.producer() == match.nodes[0]) continue;
    for (const Use& use : value.uses()) {
      Node* reader = use.node->AncestorIn(place->parent());
      if (!Contains(match.nodes, reader) && reader->IsBefore(*place)) place = reader;
    }
  }
  if (needed.empty()) return "nothing reads the result";

  Edit edit(context, *place, kind_);
  edit.builder().AllowGrowth(std::max(context.growth_limit, LargestConstantBytes(match)));
  scope.set_builder(&edit.builder());
  for (const Statement& statement : replacement_) {
    if (const absl::Status status = scope.Build(statement); !status.ok()) return MessageOf(status);
  }
  absl::InlinedVector<Replacement, 2> replacements;
  for (const int variable : needed) {
    const Term& term = *scope.Find(pattern_.variables[variable]);
    if (term.value() == nullptr) return fmt::format("the replacement is {}, not a tensor", term.ToString());
    replacements.push_back({match.values[variable], term.value()});
  }
  return edit.Commit(replacements, match.nodes);
}

}  // namespace graphfuse
