// Evaluating expressions.
#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <string_view>
#include <utility>

#include "graphfuse/ir/expr.h"
#include "graphfuse/ir/term.h"

namespace graphfuse {

// Names and what they stand for. A subclass gives meaning to calls of ops, and to arithmetic on tensors.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = default;
  Scope& operator=(const Scope&) = default;
  virtual ~Scope() = default;

  // `name` must outlive the scope. A later binding hides an earlier one.
  void Bind(std::string_view name, Term term) { bindings_.emplace_back(name, std::move(term)); }
  const Term* Find(std::string_view name) const;

  absl::StatusOr<Term> Evaluate(const Expr& expr);
  // Binds the targets. Several take a list apart.
  absl::Status Execute(const Statement& statement);
  // Whether `condition` is proved. One that cannot be evaluated is not.
  bool Holds(const Expr& condition);
  // A condition that does not hold, with the values that decided it: "rank(x) == 2: 3 against 2".
  std::string ExplainFailure(const Expr& condition);

 protected:
  virtual absl::StatusOr<Term> Unbound(std::string_view name);
  // Sees every call that is no built-in, and every arithmetic operator that has a graph's value for an operand.
  virtual absl::StatusOr<Term> Call(const Expr& call, std::span<const Term> arguments, const Attributes& attributes);

 private:
  absl::StatusOr<Term> EvaluateLazily(const Expr& expr);
  absl::StatusOr<Attributes> EvaluateAttributes(const Expr& call);

  absl::InlinedVector<std::pair<std::string_view, Term>, 12> bindings_;
};

// The core op that an arithmetic operator stands for on tensors: "elementwise_add" for "+". Empty if there is none.
std::string_view OpOfOperator(std::string_view spelling);

// The value of an expression that names nothing.
absl::StatusOr<Attribute> ParseAttribute(std::string_view text);

}  // namespace graphfuse
