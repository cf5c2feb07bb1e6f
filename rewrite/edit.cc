#include "graphfuse/rewrite/edit.h"

#include "graphfuse/ops/infer_types.h"

namespace graphfuse {
namespace {

bool IsUnused(const Node& node) {
  return std::ranges::all_of(node.results(), [](const Value* result) { return result->uses().empty(); });
}

bool IsPure(const Node& node, const OpRegistry& registry) {
  const OpDef* def = registry.Find(node.op());
  if (node.op() == kLoadOp) return true;
  if (!node.provenance().has_no_effect && (def == nullptr || !def->pure)) return false;
  return std::ranges::all_of(node.regions(), [&](const Region* region) {
    for (const Node& inner : *region) {
      if (!IsPure(inner, registry)) return false;
    }
    return true;
  });
}

// A writer may rename a value after its output or its variable, so only those names are the same on the next run.
const std::string& LastingName(const Value& value, const Graph& graph) {
  const std::string* name = nullptr;
  for (const Use& use : value.uses()) {
    const std::string* other = use.node == graph.body().terminator() ? &graph.output_names()[use.operand]
                               : use.node->op() == kStoreOp          ? &use.node->operand(0)->name()
                                                                     : nullptr;
    if (other && (!name || *other < *name)) name = other;
  }
  return name ? *name : value.name();
}

// As NameNewValues gives one. It yields to a name from the model, or it would grow with each optimization.
bool HasMadeUpName(const Value& value) {
  const Node* node = value.producer();
  return node && node->provenance().rewrite > 0 && value.name().ends_with(fmt::format(".{}", node->op()));
}

}  // namespace

Refusal CheckTouchable(const Node& node, EditKind kind) {
  if (node.is_opaque()) return fmt::format("{} is opaque: {}", node.Describe(), node.provenance().opaque_reason);
  const Protection protection = kind == EditKind::kLowering ? Protection::kNone : node.provenance().protection;
  if (protection == Protection::kFrozen) return fmt::format("{} is in a quantized group", node.Describe());
  if (protection == Protection::kRounding && kind == EditKind::kRounds) {
    return fmt::format("{} feeds a quantize op, so its rounding must stay", node.Describe());
  }
  return std::nullopt;
}

void ForEachNode(const PassContext& context, std::string_view op, absl::FunctionRef<void(Node&)> visit) {
  for (size_t i = 0; i < context.graph.NodesOf(op).size(); ++i) {
    if (Node& node = *context.graph.NodesOf(op)[i]; !node.is_erased()) visit(node);
  }
}

bool IsDead(const Node& node, const OpRegistry& registry) {
  return !node.is_erased() && IsUnused(node) && IsPure(node, registry);
}

int EraseIfDead(PassContext& context, Node& node) {
  int erased = 0;
  for (absl::InlinedVector<Node*, 8> pending = {&node}; !pending.empty();) {
    Node& each = *pending.back();
    pending.pop_back();
    if (!IsDead(each, context.registry)) continue;
    const std::vector<Value*> captures = each.regions().empty() ? std::vector<Value*>() : Captures(each);
    for (const auto values : {each.operands(), std::span(captures)}) {
      for (const Value* value : values) {
        if (value && value->producer()) pending.push_back(value->producer());
      }
    }
    context.rewriter.Erase(each);
    ++erased;
  }
  return erased;
}

Edit::Edit(PassContext& context, Node& before, EditKind kind, Folding folding)
    : context_(context),
      kind_(kind),
      first_value_(context.graph.value_count()),
      builder_(context.rewriter, context.registry, before, folding) {
  context.rewriter.BeginRewrite(context.pass, context.rewrites + 1);
}

Refusal Edit::Replace(Node& node, std::span<Value* const> results) {
  absl::InlinedVector<Replacement, 2> replacements;
  for (Value* result : node.results()) {
    if (!result->uses().empty()) replacements.push_back({result, results[result->result_index()]});
  }
  return Commit(replacements, std::array{&node});
}

Refusal Edit::Replace(Node& node, const absl::StatusOr<Value*>& result) {
  return result.ok() ? Replace(node, std::span(&*result, 1)) : MessageOf(result.status());
}

Refusal Edit::Commit(std::span<const Replacement> replacements, std::span<Node* const> matched) {
  Protection protection = Protection::kNone;
  for (const Node* node : matched) {
    if (Refusal why = CheckTouchable(*node, kind_)) return why;
    protection = std::max(protection, node->provenance().protection);
  }
  LiveValues live;
  for (const auto& [from, to] : replacements) {
    if (from == to) return "the replacement is the value itself";
    if (!Compatible(from->type(), to->type())) {
      return fmt::format("the replacement is {}, not {}", to->type().ToString(), from->type().ToString());
    }
    live.push_back(to);
  }
  for (auto node = builder_.nodes().rbegin(); node != builder_.nodes().rend(); ++node) {
    if (std::ranges::none_of((*node)->results(), [&](const Value* result) { return Contains(live, result); })) continue;
    if (Refusal why = CheckNode(**node, replacements, live)) return why;
    live.insert(live.end(), (*node)->operands().begin(), (*node)->operands().end());
  }
  if (Refusal why = CheckConstants(matched, live)) return why;

  for (Node* node : builder_.nodes()) Rewriter::Protect(*node, protection);
  NameNewValues(replacements);
  for (const Replacement& replacement : replacements) Redirect(replacement);
  builder_.EraseUnused();
  Values operands;
  for (const Node* node : matched) operands.insert(operands.end(), node->operands().begin(), node->operands().end());
  for (Node* node : matched) {
    // A rule may replace a format's op that is not defined as pure.
    if (EraseIfDead(context_, *node) == 0 && node->is_native() && !node->is_erased() && IsUnused(*node)) {
      context_.rewriter.Erase(*node);
    }
  }
  for (Value* operand : operands) {
    if (operand && operand->is_constant() && operand->uses().empty()) Rewriter::Release(*operand);
  }
  ++context_.rewrites;
  return std::nullopt;
}

Refusal Edit::CheckNode(const Node& node, std::span<const Replacement> replacements, const LiveValues& live) const {
  bool on_constants = !node.operands().empty(), lacks_data = false;
  for (const Value* operand : node.operands()) {
    if (operand == nullptr) continue;
    const bool late = operand->producer() && operand->region() == node.parent() && !operand->producer()->IsBefore(node);
    if (late || std::ranges::any_of(replacements, [&](const Replacement& each) { return each.from == operand; })) {
      return fmt::format("{} is not ready before the first reader of a result", SpellName(operand->name()));
    }
    on_constants &= operand->is_constant();
    lacks_data |= operand->data() == nullptr;
  }
  if (kind_ == EditKind::kLowering) return std::nullopt;
  if (on_constants && lacks_data) return "it needs the weights, which are absent";
  const OpDef* def = context_.registry.Find(node.op());
  if (Refusal why = def ? JudgeByDefinition(node, *def, Doubt::kRefuses) : std::nullopt) {
    return fmt::format("the definition of {} says: {}", node.op(), *why);
  }
  if (context_.stage <= Stage::kFuse && def && (def->canonical || context_.target.BuildsOn(node.op())))
    return std::nullopt;
  const Refusal why =
      context_.target.Judge(node, context_.format, [&](const Value& result) { return Contains(live, &result); });
  return why ? Refusal(fmt::format("target {} lacks this {}: {}", context_.target.name(), node.op(), *why))
             : std::nullopt;
}

Refusal Edit::CheckConstants(std::span<Node* const> matched, const LiveValues& live) const {
  int64_t growth = 0;
  for (const Value* constant : builder_.constants()) {
    if (!Contains(live, constant)) continue;
    const Tensor& data = *constant->data();
    if (!context_.format.CanStore(data))
      return fmt::format("the model has no place for a new {}", constant->type().ToString());
    // A constant that lies in a mapped file is an old one under a new shape.
    const bool computed = data.storage()->path().empty();
    if (kind_ == EditKind::kRounds && computed && !data.AllFinite()) return "a new constant would not be finite";
    growth += static_cast<int64_t>(data.byte_size());
  }
  if (growth <= context_.growth_limit || kind_ == EditKind::kLowering) return std::nullopt;
  absl::flat_hash_set<const Value*> freed;
  const auto goes = [&](const Use& use) { return Contains(matched, use.node) || Contains(builder_.nodes(), use.node); };
  for (const Node* node : matched) {
    for (const Value* operand : node->operands()) {
      if (!operand || !operand->data() || Contains(live, operand) || !std::ranges::all_of(operand->uses(), goes))
        continue;
      if (freed.insert(operand).second) growth -= static_cast<int64_t>(operand->data()->byte_size());
    }
  }
  if (growth <= context_.growth_limit) return std::nullopt;
  return fmt::format("the constants would grow by {} bytes, and the limit is {}", growth, context_.growth_limit);
}

// New values are named after what they replace or feed, so the same rewrite gives the same names on every run.
void Edit::NameNewValues(std::span<const Replacement> replacements) {
  const auto name = [&](Value* value, auto spell) {
    if (value && value->id() >= first_value_ && value->name().empty()) Rewriter::SetName(*value, spell());
  };
  for (const Replacement& each : replacements) {
    name(each.to, [&] { return each.from->name(); });
    if (HasMadeUpName(*each.to) && !HasMadeUpName(*each.from) && !each.from->name().empty())
      Rewriter::SetName(*each.to, each.from->name());
  }
  for (auto node = builder_.nodes().rbegin(); node != builder_.nodes().rend() && !replacements.empty(); ++node) {
    const std::string& stem = LastingName(*replacements[0].from, context_.graph);
    for (Value* result : (*node)->results()) name(result, [&] { return fmt::format("{}.{}", stem, (*node)->op()); });
    const OpDef* def = context_.registry.Find((*node)->op());
    for (size_t i = 0; i < (*node)->operands().size(); ++i) {
      const std::string_view slot =
          def && i < def->compat.inputs.size() ? std::string_view(def->compat.inputs[i].name) : "c";
      if ((*node)->operand(i) && (*node)->operand(i)->is_constant())
        name((*node)->operand(i), [&] { return fmt::format("{}.{}", stem, slot); });
    }
  }
}

void Edit::Redirect(const Replacement& replacement) {
  const Type& old = replacement.from->type();
  Value& to = *replacement.to;
  // The types after this value speak of the old one's symbols, so a new result takes them over.
  if (to.id() >= first_value_ && !to.is_constant()) {
    Type merged = to.type().has_rank() ? to.type() : old;
    for (int i = 0; old.has_rank() && i < old.rank(); ++i) {
      if (merged.dim(i).HasLocalSymbol()) (*merged.shape)[i] = old.dim(i);
    }
    context_.rewriter.SetType(to, std::move(merged));
  }
  const auto same = [](const Dim& a, const Dim& b) { return a == b || b.is_unknown(); };
  const std::optional<Dims>& contents = to.type().contents;
  context_.types_stale |= old.shape != to.type().shape || (to.is_constant() && IsFloat(old.dtype)) ||
                          (contents && !(old.contents && std::ranges::equal(*old.contents, *contents, same)));
  context_.rewriter.ReplaceUses(*replacement.from, to);
}

}  // namespace graphfuse
