// The one expression grammar of guards, attributes, dims, patterns, replacements and decompositions.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "graphfuse/ir/lexer.h"

namespace graphfuse {

struct Expr {
  enum class Kind : uint8_t {
    kLiteral,
    kNone,
    kName,
    kList,
    kCall,      // A function or an op: `name(operands) {attributes}`.
    kOperator,  // `name` is its spelling; also "neg", "[]", "[:]", and "if" with operands (then, condition, else).
  };
  // Under this key, `{...rest}` binds or forwards all the attributes that are not named.
  static constexpr std::string_view kRest = "...";

  Kind kind = Kind::kNone;
  std::string name;
  Attribute literal;
  std::vector<Expr> operands;
  Strings attribute_names;
  std::vector<Expr> attribute_values;
  bool is_const = false, is_optional = false;  // `const name?` in a pattern.

  std::string ToString() const;
  // Visits this expression and all within it.
  void Walk(absl::FunctionRef<void(const Expr&)> visit) const;
};

// `a, b = expression`
struct Statement {
  Strings targets;
  Expr value;
};

absl::StatusOr<Expr> ParseExpr(TokenStream& tokens);
absl::StatusOr<Expr> ParseExpr(std::string_view text);
absl::StatusOr<Statement> ParseStatement(std::string_view text);

}  // namespace graphfuse
