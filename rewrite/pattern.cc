#include "graphfuse/rewrite/pattern.h"

namespace graphfuse {
namespace {

using Kind = Expr::Kind;

bool NamesNothing(const Expr& expr) {
  bool found = false;
  expr.Walk([&](const Expr& part) { found |= part.kind == Kind::kName; });
  return !found;
}

absl::StatusOr<Attribute> ValueOf(const Expr& expr) {
  GF_ASSIGN_OR_RETURN(const Term term, Scope().Evaluate(expr));
  return term.ToAttribute();
}

class PatternCompiler {
 public:
  explicit PatternCompiler(const OpRegistry& registry) : registry_(registry) {}

  absl::Status Add(const std::string& text) {
    GF_ASSIGN_OR_RETURN(const Statement statement, ParseStatement(text));
    GF_ASSIGN_OR_RETURN(Pattern::Op op, CompileOp(statement.value));
    for (const std::string& target : statement.targets) {
      if (Contains(pattern_.variables, target)) return Invalid("{} is assigned after it is used, or twice", target);
      op.results.push_back(AddVariable(target == "_" ? "" : target));
    }
    const std::vector<SlotCompat>& outputs = op.def->compat.outputs;
    if (op.results.size() > outputs.size() && (outputs.empty() || !outputs.back().variadic)) {
      return Invalid("{} has {} results", op.def->name(), outputs.size());
    }
    pattern_.ops.push_back(std::move(op));
    return absl::OkStatus();
  }

  absl::StatusOr<Pattern> Finish() && {
    if (pattern_.ops.empty()) return Invalid("a rule needs something to match");
    std::ranges::reverse(pattern_.ops);
    std::vector<bool> read(pattern_.variables.size());
    for (const Pattern::Op& op : pattern_.ops) {
      if (&op != pattern_.ops.data() && std::ranges::none_of(op.results, [&](int result) { return read[result]; })) {
        return Invalid("the {} does not feed the last statement, which is the root", op.def->name());
      }
      for (const Pattern::Operand& operand : op.operands) {
        if (operand.variable >= 0) read[operand.variable] = true;
      }
    }
    return std::move(pattern_);
  }

 private:
  int AddVariable(const std::string& name) {
    const auto found = name.empty() ? pattern_.variables.end() : std::ranges::find(pattern_.variables, name);
    if (found != pattern_.variables.end()) return static_cast<int>(found - pattern_.variables.begin());
    pattern_.variables.push_back(name);
    return static_cast<int>(pattern_.variables.size()) - 1;
  }

  absl::StatusOr<Pattern::Op> CompileOp(const Expr& call) {
    const std::string_view name = call.kind == Kind::kOperator ? OpOfOperator(call.name)
                                  : call.kind == Kind::kCall   ? std::string_view(call.name)
                                                               : "";
    if (name.empty()) return Invalid("{} is not an op", call.ToString());
    Pattern::Op op{registry_.Find(name)};
    if (op.def == nullptr) return UnknownName("op", name, registry_.Names());
    if (op.def->regions > 0 || (!op.def->pure && !Contains(name, '.'))) return Invalid("{} cannot be matched", name);
    const std::vector<SlotCompat>& slots = op.def->compat.inputs;
    if (call.operands.size() > slots.size()) return Invalid("{} takes at most {} operands", name, slots.size());
    for (size_t i = 0; i < slots.size(); ++i) {
      if (i < call.operands.size() && call.operands[i].kind != Kind::kNone) {
        GF_RETURN_IF_ERROR(CompileSlot(call.operands[i], slots[i], op));
      } else if (slots[i].optional) {
        op.operands.emplace_back();
      } else {
        return Invalid("{} needs its operand {}", name, slots[i].name);
      }
    }
    GF_RETURN_IF_ERROR(CompileAttributes(call, op));
    GF_ASSIGN_OR_RETURN(op.compat, At(name, Complete(op.compat, op.def->compat, Unmentioned::kAbsentOrDefault)));
    return op;
  }

  absl::Status CompileSlot(const Expr& expr, const SlotCompat& slot, Pattern::Op& op) {
    if (expr.is_optional && !slot.optional)
      return Invalid("operand {} of {} is not optional", slot.name, op.def->name());
    op.compat.inputs.push_back({.name = slot.name, .optional = expr.is_optional, .constant = expr.is_const});
    if (slot.variadic && expr.kind == Kind::kName) {
      op.list_variable = expr.name;
      return absl::OkStatus();
    }
    if (slot.variadic && expr.kind != Kind::kList) return Invalid("operand {} is a name or a list", slot.name);
    for (const Expr& item : slot.variadic ? std::span(expr.operands) : std::span(&expr, 1)) {
      if (slot.variadic && (item.is_const || item.is_optional))
        return Invalid("an item of a list takes no 'const' or '?'");
      GF_ASSIGN_OR_RETURN(op.operands.emplace_back(), CompileOperand(item));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Pattern::Operand> CompileOperand(const Expr& expr) {
    using Operand = Pattern::Operand;
    if (expr.kind == Kind::kName)
      return Operand{Operand::Kind::kVariable, AddVariable(expr.name == "_" ? "" : expr.name)};
    if (NamesNothing(expr)) {
      GF_ASSIGN_OR_RETURN(Attribute literal, ValueOf(expr));
      return Operand{Operand::Kind::kLiteral, -1, std::move(literal)};
    }
    GF_ASSIGN_OR_RETURN(Pattern::Op nested, CompileOp(expr));
    nested.results = {AddVariable("")};
    return Operand{Operand::Kind::kVariable, pattern_.ops.emplace_back(std::move(nested)).results[0]};
  }

  static absl::Status CompileAttributes(const Expr& call, Pattern::Op& op) {
    for (size_t i = 0; i < call.attribute_names.size(); ++i) {
      const std::string& name = call.attribute_names[i];
      const Expr& value = call.attribute_values[i];
      if (value.kind != Kind::kName && (name == Expr::kRest || !NamesNothing(value))) {
        return Invalid("attribute {} takes a name or a literal; conditions go under `require`", name);
      }
      if (name == Expr::kRest) {
        op.rest_variable = value.name;
      } else if (value.kind == Kind::kName) {
        op.compat.AddAttr(name);
        if (value.name != "_") op.attribute_variables.emplace_back(name, value.name);
      } else {
        GF_ASSIGN_OR_RETURN(Attribute literal, ValueOf(value));
        op.compat.AddAttr(name).IsIn({std::move(literal)});
      }
    }
    for (const AttrCompat& attr : op.def->compat.attrs) {
      if (!op.rest_variable.empty() && !FindNamed(op.compat.attrs, attr.name)) op.compat.AddAttr(attr.name);
    }
    return absl::OkStatus();
  }

  const OpRegistry& registry_;
  Pattern pattern_;
};

}  // namespace

absl::StatusOr<Pattern> Pattern::Compile(const Strings& statements, const OpRegistry& registry) {
  PatternCompiler compiler(registry);
  for (const std::string& text : statements) GF_RETURN_IF_ERROR(At(Quote(text, '"'), compiler.Add(text)));
  return std::move(compiler).Finish();
}

Strings Pattern::Names() const {
  Strings names = variables;
  for (const Op& op : ops) {
    names.insert(names.end(), {op.list_variable, op.rest_variable});
    for (const auto& [attribute, variable] : op.attribute_variables) names.push_back(variable);
  }
  std::erase(names, "");
  return names;
}

bool Pattern::IsResult(int variable) const {
  return std::ranges::any_of(ops, [&](const Op& op) { return Contains(op.results, variable); });
}

}  // namespace graphfuse
