#include "graphfuse/ir/scope.h"

#include <array>

#include "graphfuse/ir/functions.h"

namespace graphfuse {

using Kind = Expr::Kind;

std::string_view OpOfOperator(std::string_view spelling) {
  struct Meaning {
    std::string_view name, op;
  };
  static constexpr std::array<Meaning, 7> kMeanings = {{{"+", "elementwise_add"},
                                                        {"-", "elementwise_sub"},
                                                        {"*", "elementwise_mul"},
                                                        {"/", "elementwise_div"},
                                                        {"//", "elementwise_floordiv"},
                                                        {"**", "elementwise_pow"},
                                                        {"neg", "neg"}}};
  const Meaning* meaning = FindNamed(kMeanings, spelling);
  return meaning ? meaning->op : "";
}

const Term* Scope::Find(std::string_view name) const {
  for (auto binding = bindings_.rbegin(); binding != bindings_.rend(); ++binding) {
    if (binding->first == name) return &binding->second;
  }
  return nullptr;
}

absl::StatusOr<Term> Scope::Unbound(std::string_view name) { return Invalid("{} is not bound", SpellName(name)); }

absl::StatusOr<Term> Scope::Call(const Expr& call, std::span<const Term>, const Attributes&) {
  return Invalid("{} cannot be used here", call.name);
}

absl::StatusOr<Term> Scope::Evaluate(const Expr& expr) {
  if (expr.kind == Kind::kNone) return Term();
  if (expr.kind == Kind::kLiteral) return Term::Of(expr.literal);
  if (expr.kind == Kind::kName) {
    const Term* bound = Find(expr.name);
    return bound ? *bound : Unbound(expr.name);
  }
  const bool is_operator = expr.kind == Kind::kOperator;
  if (is_operator && (expr.name == "and" || expr.name == "or" || expr.name == "if")) return EvaluateLazily(expr);
  absl::InlinedVector<Term, 4> arguments;
  for (const Expr& operand : expr.operands) {
    GF_ASSIGN_OR_RETURN(arguments.emplace_back(), Evaluate(operand));
  }
  if (expr.kind == Kind::kList) return Term::List(arguments.begin(), arguments.end());
  const BuiltIn* built_in = FindBuiltIn(expr.name);
  if (built_in == nullptr || (std::ranges::any_of(arguments, &Term::value) && !OpOfOperator(expr.name).empty())) {
    GF_ASSIGN_OR_RETURN(const Attributes attributes, EvaluateAttributes(expr));
    return Call(expr, arguments, attributes);
  }
  if (std::ssize(arguments) != built_in->arity) return Invalid("{} takes {} arguments", expr.name, built_in->arity);
  if (std::ranges::any_of(arguments, &Term::is_unknown)) return Term::Unknown();
  absl::StatusOr<Term> result = built_in->call(arguments);
  return result.ok() ? std::move(result) : At(expr.ToString(), result.status());
}

absl::StatusOr<Term> Scope::EvaluateLazily(const Expr& expr) {
  GF_ASSIGN_OR_RETURN(Term first, Evaluate(expr.operands[expr.name == "if" ? 1 : 0]));
  const Truth truth = first.IsTrue();
  if (expr.name == "if") {
    return truth == Truth::kUnknown ? Term::Unknown() : Evaluate(expr.operands[truth == Truth::kYes ? 0 : 2]);
  }
  const Truth decisive = expr.name == "or" ? Truth::kYes : Truth::kNo;
  if (truth == decisive) return first;
  absl::StatusOr<Term> second = Evaluate(expr.operands[1]);
  if (truth != Truth::kUnknown) return second;
  return second.ok() && second->IsTrue() == decisive ? Term(decisive) : Term::Unknown();
}

absl::StatusOr<Attributes> Scope::EvaluateAttributes(const Expr& call) {
  Attributes attributes;
  for (size_t i = 0; i < call.attribute_names.size(); ++i) {
    const std::string& name = call.attribute_names[i];
    GF_ASSIGN_OR_RETURN(const Term term, Evaluate(call.attribute_values[i]));
    if (name == Expr::kRest && term.As<Attributes>()) {
      for (const auto& [key, value] : *term.As<Attributes>()) {
        if (!Contains(call.attribute_names, key)) attributes.Set(key, value);
      }
    } else if (!term.is_none()) {
      GF_ASSIGN_OR_RETURN(Attribute value, At(name, term.ToAttribute()));
      attributes.Set(name, std::move(value));
    }
  }
  return attributes;
}

absl::Status Scope::Execute(const Statement& statement) {
  GF_ASSIGN_OR_RETURN(Term term, Evaluate(statement.value));
  const Strings& targets = statement.targets;
  const auto* list = term.As<Term::List>();
  // An op with several results gives a list of values, of which the last may go unnamed.
  const bool of_results = list && statement.value.kind == Kind::kCall && !list->empty() && list->front().value();
  if (targets.size() == 1 && !of_results) {
    Bind(targets[0], std::move(term));
    return absl::OkStatus();
  }
  if (!term.is_unknown() && (!list || (of_results ? list->size() < targets.size() : list->size() != targets.size()))) {
    return Invalid("{} does not unpack into {}", term.ToString(), Join(targets));
  }
  for (size_t i = 0; i < targets.size(); ++i) Bind(targets[i], list ? (*list)[i] : term);
  return absl::OkStatus();
}

bool Scope::Holds(const Expr& condition) {
  const absl::StatusOr<Term> result = Evaluate(condition);
  return result.ok() && result->IsTrue() == Truth::kYes;
}

std::string Scope::ExplainFailure(const Expr& condition) {
  const bool is_binary = condition.kind == Kind::kOperator && condition.operands.size() == 2;
  if (is_binary && condition.name == "and") return ExplainFailure(condition.operands[Holds(condition.operands[0])]);
  const absl::StatusOr<Term> result = Evaluate(condition);
  if (!result.ok()) return MessageOf(result.status());
  Strings facts;
  const auto spell = [&](const Expr& expr) { return Evaluate(expr).value_or(Term::Unknown()).ToString(); };
  if (is_binary && condition.name != "or") {
    facts.push_back(spell(condition.operands[0]) + " against " + spell(condition.operands[1]));
  } else {
    condition.Walk([&](const Expr& part) {
      if (part.kind != Kind::kName) return;
      if (std::string fact = part.name + " is " + spell(part); !Contains(facts, fact)) facts.push_back(std::move(fact));
    });
  }
  return fmt::format("{}{}: {}", condition.ToString(), result->is_unknown() ? " is not proved" : "", Join(facts));
}

absl::StatusOr<Attribute> ParseAttribute(std::string_view text) {
  GF_ASSIGN_OR_RETURN(const Expr expr, ParseExpr(text));
  GF_ASSIGN_OR_RETURN(const Term term, Scope().Evaluate(expr));
  return term.ToAttribute();
}

}  // namespace graphfuse
