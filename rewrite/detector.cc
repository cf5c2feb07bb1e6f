#include "graphfuse/rewrite/detector.h"

#include "graphfuse/ir/functions.h"

namespace graphfuse {
namespace {

using Operand = Pattern::Operand;

bool MatchesLiteral(const Attribute& literal, const Value& value, std::span<Value* const> operands) {
  if (const auto* ints = std::get_if<Ints>(&literal)) return value.type().StaticContents() == *ints;
  const std::optional<double> number = Term::Of(literal).AsNumber();
  const Tensor* data = value.data();
  if (!number || data == nullptr || data->size() != 1) return false;
  // A constant of shape [1, 1, 1] is no scalar if it raises the rank.
  const auto covers = [&](const Value* other) {
    return other && other != &value && other->type().has_rank() && other->type().rank() >= data->rank();
  };
  return (data->rank() == 0 || std::ranges::any_of(operands, covers)) &&
         IsNear(data->ToVector<double>()[0], *number, data->dtype());
}

class Detector {
 public:
  Detector(const Pattern& pattern, Node& root, absl::FunctionRef<Refusal(const Match&)> accept, NearMiss* nearest)
      : pattern_(pattern), root_(root), accept_(accept), nearest_(nearest) {
    match_.values.resize(pattern.variables.size());
    bound_.resize(pattern.variables.size());
  }

  // Matches the pattern's next op, and the rest after it.
  bool Step() {
    if (match_.nodes.size() == pattern_.ops.size()) {
      const Refusal why = accept_(match_);
      return !why || Refuse(2, [&] { return *why; });
    }
    const Pattern::Op& op = pattern_.ops[match_.nodes.size()];
    Node* node = match_.nodes.empty() ? &root_ : ProducerOf(op);
    if (node == nullptr || node->op() != op.def->name() || node->parent() != root_.parent()) {
      return Refuse(0, [&] { return fmt::format("found {} in place of {}", Describe(node), op.def->name()); });
    }
    if (node->is_opaque())
      return Refuse(1, [&] { return node->Describe() + " is opaque: " + node->provenance().opaque_reason; });
    match_.nodes.push_back(node);
    Values operands(node->operands().begin(), node->operands().end());
    bool accepted = Try(op, *node, operands);
    if (!accepted && op.def->commutative && operands[0] != operands[1]) {
      std::swap(operands[0], operands[1]);
      accepted = Try(op, *node, operands);
    }
    match_.nodes.pop_back();
    return accepted;
  }

 private:
  Node* ProducerOf(const Pattern::Op& op) const {
    const int variable = *std::ranges::find_if(op.results, [&](int result) { return bound_[result]; });
    return match_.values[variable] ? match_.values[variable]->producer() : nullptr;
  }

  std::string Describe(const Node* node) const {
    if (node == nullptr) return "an input or a constant";
    return node->Describe() + (node->parent() == root_.parent() ? "" : " outside the region");
  }

  bool Try(const Pattern::Op& op, const Node& node, const Values& operands) {
    const auto bound_before = bound_;
    const bool accepted = Fits(op, node, operands) && Step();
    bound_ = bound_before;
    return accepted;
  }

  bool Fits(const Pattern::Op& op, const Node& node, const Values& operands) {
    const bool exact_count = op.list_variable.empty() && !op.compat.inputs.empty() && op.compat.inputs.back().variadic;
    const bool any_results = op.compat.outputs.back().variadic;
    if ((exact_count && operands.size() != op.operands.size()) ||
        (any_results && node.results().size() != op.results.size())) {
      return Refuse(0, [&] { return node.Describe() + " has another number of operands or results"; });
    }
    for (size_t i = 0; i < op.results.size(); ++i) {
      if (!Bind(op.results[i], node.result(i))) return false;
    }
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Operand& wanted = op.operands[i];
      Value* value = i < operands.size() ? operands[i] : nullptr;
      if (wanted.kind == Operand::Kind::kVariable && !Bind(wanted.variable, value)) return false;
      if (wanted.kind == Operand::Kind::kLiteral && !(value && MatchesLiteral(wanted.literal, *value, operands))) {
        return Refuse(0,
                      [&] { return fmt::format("{} has no operand {}", node.Describe(), ToString(wanted.literal)); });
      }
    }
    // Most attempts fail on an operand that is no constant, or on the next op. With no reason wanted, that is quick to
    // see.
    for (size_t i = 0; nearest_ == nullptr && i < std::min(operands.size(), op.compat.inputs.size()); ++i) {
      if (op.compat.inputs[i].constant && operands[i] && !operands[i]->is_constant()) return false;
    }
    if (nearest_ == nullptr && match_.nodes.size() < pattern_.ops.size()) {
      const Pattern::Op& next = pattern_.ops[match_.nodes.size()];
      const Node* producer = ProducerOf(next);
      if (producer == nullptr || producer->op() != next.def->name()) return false;
    }
    const Refusal why = op.compat.Judge(op.compat.ViewOf(operands, {}, node.attributes()));
    return !why || Refuse(0, [&] { return node.Describe() + ": " + *why; });
  }

  bool Bind(int variable, Value* value) {
    if (!std::exchange(bound_[variable], true)) match_.values[variable] = value;
    return match_.values[variable] == value || Refuse(0, [&] {
             return fmt::format("{} would stand for two different values", SpellName(pattern_.variables[variable]));
           });
  }

  // `weight` ranks refusals that come after the same number of ops. Always false.
  bool Refuse(int weight, absl::FunctionRef<std::string()> reason) {
    const int progress = 3 * static_cast<int>(match_.nodes.size()) + weight;
    if (nearest_ != nullptr && progress > progress_) {
      progress_ = progress;
      *nearest_ = {"", std::string(root_.name()), static_cast<int>(match_.nodes.size()),
                   static_cast<int>(pattern_.ops.size()), reason()};
    }
    return false;
  }

  const Pattern& pattern_;
  Node& root_;
  absl::FunctionRef<Refusal(const Match&)> accept_;
  NearMiss* nearest_;
  int progress_ = -1;
  Match match_;
  absl::InlinedVector<bool, 16> bound_;
};

}  // namespace

Refusal BindMatch(const Pattern& pattern, const Match& match, Scope& scope) {
  for (size_t i = 0; i < pattern.variables.size(); ++i) {
    if (!pattern.variables[i].empty()) scope.Bind(pattern.variables[i], match.values[i]);
  }
  Refusal clash;
  const auto bind = [&](const std::string& name, Term term) {
    const Term* earlier = scope.Find(name);
    if (earlier && Equal(*earlier, term) != Truth::kYes)
      clash = fmt::format("{} is both {} and {}", name, earlier->ToString(), term.ToString());
    scope.Bind(name, std::move(term));
  };
  for (size_t i = 0; i < pattern.ops.size(); ++i) {
    const Pattern::Op& op = pattern.ops[i];
    const Node& node = *match.nodes[i];
    for (const auto& [attribute, variable] : op.attribute_variables) {
      const Attribute* value = op.def->AttributeOf(node.attributes(), attribute);
      bind(variable, value ? Term::Of(*value) : Term());
    }
    if (!op.list_variable.empty()) {
      const auto items = node.operands().subspan(std::min(op.operands.size(), node.operands().size()));
      bind(op.list_variable, Term::List(items.begin(), items.end()));
    }
    if (op.rest_variable.empty()) continue;
    Attributes rest = node.attributes();
    for (const auto& [attribute, variable] : op.attribute_variables) rest.Erase(attribute);
    for (const AttrCompat& attr : op.compat.attrs) {
      if (!attr.one_of.empty()) rest.Erase(attr.name);
    }
    bind(op.rest_variable, std::move(rest));
  }
  return clash;
}

bool Detect(const Pattern& pattern, Node& root, absl::FunctionRef<Refusal(const Match&)> accept, NearMiss* nearest) {
  return Detector(pattern, root, accept, nearest).Step();
}

}  // namespace graphfuse
