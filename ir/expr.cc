#include "graphfuse/ir/expr.h"

#include <array>
#include <limits>

#include "graphfuse/ir/strings.h"

namespace graphfuse {
namespace {

using Kind = Expr::Kind;

// Precedence is Python's.
enum Level { kConditional, kOr, kAnd, kNot, kComparison, kSum, kProduct, kNegation, kPower, kPostfix };

struct Infix {
  std::string_view name;
  Level level;
};
constexpr std::array<Infix, 16> kInfixes = {{{"or", kOr},
                                             {"and", kAnd},
                                             {"==", kComparison},
                                             {"!=", kComparison},
                                             {"<", kComparison},
                                             {"<=", kComparison},
                                             {">", kComparison},
                                             {">=", kComparison},
                                             {"in", kComparison},
                                             {"+", kSum},
                                             {"-", kSum},
                                             {"*", kProduct},
                                             {"/", kProduct},
                                             {"//", kProduct},
                                             {"%", kProduct},
                                             {"**", kPower}}};

template <typename... Operands>
Expr Operator(std::string_view name, Operands... operands) {
  Expr expr{.kind = Kind::kOperator, .name = std::string(name)};
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

Expr Literal(Attribute value) { return {.kind = Kind::kLiteral, .literal = std::move(value)}; }

Expr Negate(Expr expr) {
  if (const auto* real = std::get_if<double>(&expr.literal)) return Literal(-*real);
  if (const auto* whole = std::get_if<int64_t>(&expr.literal); whole && *whole >= 0) return Literal(-*whole);
  return Operator("neg", std::move(expr));
}

// An operator or a bracket at the start of a line begins something new, so statements need no separator.
class Parser {
 public:
  explicit Parser(TokenStream& tokens) : tokens_(tokens) {}

  // `depth` bounds the height of the tree, and with it every recursion over it.
  absl::StatusOr<Expr> Parse(int level, int depth) {
    if (depth > kMaxDepth) return tokens_.Error("the expression is nested too deeply");
    GF_ASSIGN_OR_RETURN(Expr left, ParsePrefix(depth));
    while (!tokens_.Peek().starts_line) {
      if (++depth > kMaxDepth) return tokens_.Error("the expression is too long");
      const Infix* infix = tokens_.Sees(tokens_.Peek().text) ? FindNamed(kInfixes, tokens_.Peek().text) : nullptr;
      if (tokens_.Accept("[")) {
        GF_ASSIGN_OR_RETURN(left, ParseSubscript(std::move(left), depth));
      } else if (infix != nullptr && infix->level >= level) {
        tokens_.Take();
        GF_ASSIGN_OR_RETURN(Expr right, Parse(infix->level == kPower ? kNegation : infix->level + 1, depth));
        left = Operator(infix->name, std::move(left), std::move(right));
      } else if (level == kConditional && tokens_.Accept("if")) {
        GF_ASSIGN_OR_RETURN(Expr condition, Parse(kOr, depth));
        GF_RETURN_IF_ERROR(tokens_.Expect("else"));
        GF_ASSIGN_OR_RETURN(Expr otherwise, Parse(kConditional, depth));
        left = Operator("if", std::move(left), std::move(condition), std::move(otherwise));
      } else {
        break;
      }
    }
    return left;
  }

 private:
  static constexpr int kMaxDepth = 100;

  absl::StatusOr<Expr> ParsePrefix(int depth) {
    if (const bool minus = tokens_.Accept("-"); minus || tokens_.Accept("not")) {
      GF_ASSIGN_OR_RETURN(Expr operand, Parse(minus ? kNegation : kNot, depth + 1));
      return minus ? Negate(std::move(operand)) : Operator("not", std::move(operand));
    }
    if (tokens_.Accept("(")) {
      GF_ASSIGN_OR_RETURN(Expr inner, Parse(kConditional, depth + 1));
      GF_RETURN_IF_ERROR(tokens_.Expect(")"));
      return inner;
    }
    if (tokens_.Accept("[")) {
      Expr list{.kind = Kind::kList};
      GF_RETURN_IF_ERROR(tokens_.ListUntil("]", [&] { return ParseInto(list.operands, depth); }));
      return list;
    }
    if (tokens_.Peek().kind == Token::Kind::kLiteral) return Literal(tokens_.Take().literal);
    if (tokens_.Accept("true")) return Literal(true);
    if (tokens_.Accept("false")) return Literal(false);
    if (tokens_.Accept("inf")) return Literal(std::numeric_limits<double>::infinity());
    if (tokens_.Accept("nan")) return Literal(std::numeric_limits<double>::quiet_NaN());
    if (tokens_.Accept("none")) return Expr();
    if (!tokens_.SeesName()) return tokens_.Expected("an expression");
    return ParseNameOrCall(depth);
  }

  absl::StatusOr<Expr> ParseNameOrCall(int depth) {
    Expr expr{.kind = Kind::kName, .is_const = tokens_.Accept("const")};
    GF_ASSIGN_OR_RETURN(expr.name, tokens_.ExpectName());
    expr.is_optional = tokens_.Accept("?");
    if (tokens_.Peek().starts_line || !tokens_.Accept("(")) return expr;
    expr.kind = Kind::kCall;
    GF_RETURN_IF_ERROR(tokens_.ListUntil(")", [&] { return ParseInto(expr.operands, depth); }));
    if (tokens_.Peek().starts_line || !tokens_.Accept("{")) return expr;
    GF_RETURN_IF_ERROR(tokens_.ListUntil("}", [&]() -> absl::Status {
      std::string key(Expr::kRest);
      if (!tokens_.Accept(Expr::kRest)) {
        GF_ASSIGN_OR_RETURN(key, tokens_.ExpectName());
        GF_RETURN_IF_ERROR(tokens_.Expect(":"));
      }
      if (Contains(expr.attribute_names, key)) return tokens_.Error(fmt::format("{} is given twice", SpellName(key)));
      expr.attribute_names.push_back(std::move(key));
      return ParseInto(expr.attribute_values, depth);
    }));
    return expr;
  }

  absl::StatusOr<Expr> ParseSubscript(Expr list, int depth) {
    Expr expr = Operator("[]", std::move(list));
    const auto bound = [&](std::string_view unless) {
      if (!tokens_.Sees(unless)) return ParseInto(expr.operands, depth);
      expr.operands.emplace_back();
      return absl::OkStatus();
    };
    GF_RETURN_IF_ERROR(bound(":"));
    if (tokens_.Accept(":")) {
      expr.name = "[:]";
      GF_RETURN_IF_ERROR(bound("]"));
    }
    GF_RETURN_IF_ERROR(tokens_.Expect("]"));
    return expr;
  }

  absl::Status ParseInto(std::vector<Expr>& list, int depth) {
    GF_ASSIGN_OR_RETURN(list.emplace_back(), Parse(kConditional, depth + 1));
    return absl::OkStatus();
  }

  TokenStream& tokens_;
};

absl::StatusOr<Expr> ParseToEnd(TokenStream& tokens) {
  GF_ASSIGN_OR_RETURN(Expr expr, ParseExpr(tokens));
  if (!tokens.AtEnd()) return tokens.Expected("the end");
  return expr;
}

int LevelOf(const Expr& expr) {
  if (expr.kind != Kind::kOperator || expr.name[0] == '[') return kPostfix;
  if (const Infix* infix = FindNamed(kInfixes, expr.name)) return infix->level;
  return expr.name == "if" ? kConditional : expr.name == "not" ? kNot : kNegation;
}

std::string SpellOperator(const Expr& expr) {
  const int level = LevelOf(expr);
  const auto part = [&](int index, int least) {
    const Expr& operand = expr.operands[index];
    if (expr.name == "[:]" && operand.kind == Kind::kNone) return std::string();
    return LevelOf(operand) < least ? "(" + operand.ToString() + ")" : operand.ToString();
  };
  if (expr.name == "if") return fmt::format("{} if {} else {}", part(0, kOr), part(1, kOr), part(2, level));
  if (expr.name == "[]") return fmt::format("{}[{}]", part(0, level), part(1, 0));
  if (expr.name == "[:]") return fmt::format("{}[{}:{}]", part(0, level), part(1, 0), part(2, 0));
  if (expr.operands.size() == 1) return (expr.name == "not" ? "not " : "-") + part(0, level);
  return fmt::format("{} {} {}", part(0, level + (level == kPower)), expr.name, part(1, level + 1));
}

}  // namespace

std::string Expr::ToString() const {
  switch (kind) {
    case Kind::kLiteral: return graphfuse::ToString(literal);
    case Kind::kNone: return "none";
    case Kind::kName: return fmt::format("{}{}{}", is_const ? "const " : "", SpellName(name), is_optional ? "?" : "");
    case Kind::kList: return "[" + Join(operands, &Expr::ToString) + "]";
    case Kind::kOperator: return SpellOperator(*this);
    case Kind::kCall: break;
  }
  Strings entries;
  for (size_t i = 0; i < attribute_names.size(); ++i) {
    entries.push_back(attribute_names[i] + (attribute_names[i] == kRest ? "" : ": ") + attribute_values[i].ToString());
  }
  const std::string call = fmt::format("{}({})", SpellName(name), Join(operands, &Expr::ToString));
  return entries.empty() ? call : call + " {" + Join(entries) + "}";
}

void Expr::Walk(absl::FunctionRef<void(const Expr&)> visit) const {
  visit(*this);
  for (const Expr& operand : operands) operand.Walk(visit);
  for (const Expr& value : attribute_values) value.Walk(visit);
}

absl::StatusOr<Expr> ParseExpr(TokenStream& tokens) { return Parser(tokens).Parse(kConditional, 0); }

absl::StatusOr<Expr> ParseExpr(std::string_view text) {
  GF_ASSIGN_OR_RETURN(TokenStream tokens, TokenStream::Of(text));
  return ParseToEnd(tokens);
}

absl::StatusOr<Statement> ParseStatement(std::string_view text) {
  GF_ASSIGN_OR_RETURN(TokenStream tokens, TokenStream::Of(text));
  Statement statement;
  do {
    GF_ASSIGN_OR_RETURN(statement.targets.emplace_back(), tokens.ExpectName());
  } while (tokens.Accept(","));
  GF_RETURN_IF_ERROR(tokens.Expect("="));
  GF_ASSIGN_OR_RETURN(statement.value, ParseToEnd(tokens));
  return statement;
}

}  // namespace graphfuse
