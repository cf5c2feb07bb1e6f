#include <vector>

#include "graphfuse/ir/rewriter.h"
#include "graphfuse/ir/scope.h"
#include "graphfuse/ir/text.h"

namespace graphfuse {
namespace {

// Within a type, every name is a symbol.
class DimScope : public Scope {
 protected:
  absl::StatusOr<Term> Unbound(std::string_view name) override { return Dim::Symbol(name); }
};

class GraphParser {
 public:
  GraphParser(TokenStream tokens, Graph& graph, const ParseHook& complete)
      : tokens_(std::move(tokens)), rewriter_(graph), complete_(complete) {}

  absl::Status Parse() {
    GF_RETURN_IF_ERROR(tokens_.Expect("graph"));
    GF_RETURN_IF_ERROR(ParseRegion(rewriter_.graph().body(), 0));
    return tokens_.AtEnd() ? absl::OkStatus() : tokens_.Expected("the end");
  }

 private:
  struct Declaration {
    std::string name;
    Type type;
    Tensor data;
  };

  // Gives an error the place of the item being parsed.
  template <typename T>
  absl::StatusOr<T> Here(absl::StatusOr<T> result) const {
    if (result.ok()) return result;
    return At(fmt::format("{}:{}", start_.line, start_.column), result.status());
  }

  absl::Status ParseRegion(Region& region, int depth) {
    if (depth > kMaxNesting) return tokens_.Error("regions are nested too deeply");
    const size_t outer = scope_.size();
    if (tokens_.Accept("(")) {
      GF_RETURN_IF_ERROR(tokens_.ListUntil(")", [&]() -> absl::Status {
        GF_ASSIGN_OR_RETURN(const Declaration argument, ParseDeclaration(true));
        return Define(rewriter_.AddArgument(region, argument.name, argument.type, argument.data));
      }));
    }
    GF_RETURN_IF_ERROR(tokens_.Expect("{"));
    while (!tokens_.Sees("}") && !tokens_.Sees("return")) GF_RETURN_IF_ERROR(ParseLine(region, depth));
    if (tokens_.Accept("return")) GF_RETURN_IF_ERROR(ParseResults(region, depth == 0));
    for (; scope_.size() > outer; scope_.pop_back()) values_.erase(scope_.back());
    return tokens_.Expect("}");
  }

  absl::Status ParseResults(Region& region, bool are_outputs) {
    std::vector<Value*> results;
    Strings names;
    do {
      start_ = tokens_.Peek();
      GF_ASSIGN_OR_RETURN(names.emplace_back(), tokens_.ExpectName());
      GF_ASSIGN_OR_RETURN(results.emplace_back(), Here(Lookup(names.back())));
      if (tokens_.Accept("as")) {
        GF_ASSIGN_OR_RETURN(names.back(), tokens_.ExpectName());
      }
    } while (tokens_.Accept(","));
    are_outputs ? rewriter_.SetOutputs(results, std::move(names)) : rewriter_.SetResults(region, results);
    return absl::OkStatus();
  }

  absl::Status ParseLine(Region& region, int depth) {
    if (const bool constant = tokens_.Accept("const"); constant || tokens_.Accept("var")) {
      GF_ASSIGN_OR_RETURN(const Declaration stored, ParseDeclaration(true));
      if (!constant)
        return Define(rewriter_.AddVariable(stored.name, stored.type, stored.data.has_data(), stored.data));
      return Define(stored.data.has_data() ? rewriter_.AddConstant(stored.data, stored.name)
                                           : rewriter_.AddAbsentConstant(stored.type, stored.name));
    }
    std::vector<Declaration> results;
    if (!tokens_.Sees("(", 1)) {
      GF_RETURN_IF_ERROR(tokens_.ListUntil("=", [&]() -> absl::Status {
        GF_ASSIGN_OR_RETURN(results.emplace_back(), ParseDeclaration(false));
        return absl::OkStatus();
      }));
    }
    start_ = tokens_.Peek();
    GF_ASSIGN_OR_RETURN(const Expr call, ParseExpr(tokens_));
    GF_ASSIGN_OR_RETURN(NodeSpec spec, Here(SpecOf(call)));
    spec.result_count = static_cast<int>(results.size());
    while (!tokens_.Peek().starts_line && tokens_.Accept("do")) {
      GF_RETURN_IF_ERROR(ParseRegion(*spec.regions.emplace_back(rewriter_.AddRegion()), depth + 1));
    }
    if (!tokens_.Peek().starts_line && tokens_.Accept("opaque")) {
      const auto* reason = std::get_if<std::string>(&tokens_.Peek().literal);
      if (reason == nullptr) return tokens_.Expected("the reason, in quotes");
      spec.provenance.opaque_reason = *reason;
      tokens_.Take();
    }
    if (complete_) complete_(spec);
    const Node& node = *rewriter_.Append(region, std::move(spec));
    for (size_t i = 0; i < results.size(); ++i) {
      Rewriter::SetName(*node.result(i), results[i].name);
      rewriter_.SetType(*node.result(i), results[i].type);
      if (results[i].name != "_") GF_RETURN_IF_ERROR(Define(node.result(i)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<NodeSpec> SpecOf(const Expr& call) {
    if (call.kind != Expr::Kind::kCall) return Invalid("expected an op and its operands");
    NodeSpec spec{.op = call.name};
    for (const Expr& operand : call.operands) {
      GF_ASSIGN_OR_RETURN(spec.operands.emplace_back(), OperandOf(operand));
    }
    for (size_t i = 0; i < call.attribute_names.size(); ++i) {
      GF_ASSIGN_OR_RETURN(const Term term, Scope().Evaluate(call.attribute_values[i]));
      GF_ASSIGN_OR_RETURN(Attribute value, term.is_unknown() ? Attribute() : term.ToAttribute());
      spec.attributes.Set(call.attribute_names[i], std::move(value));
    }
    return spec;
  }

  // Literals in place of an operand are i64 or f32 constants.
  absl::StatusOr<Value*> OperandOf(const Expr& expr) {
    if (expr.kind == Expr::Kind::kNone) return nullptr;
    if (expr.kind == Expr::Kind::kName) return Lookup(expr.name);
    GF_ASSIGN_OR_RETURN(const Tensor data, Elements(expr));
    return rewriter_.AddConstant(IsFloat(data.dtype()) ? data.To(DType::kF32) : data);
  }

  static absl::StatusOr<Tensor> Elements(const Expr& expr) {
    GF_ASSIGN_OR_RETURN(const Term term, Scope().Evaluate(expr));
    GF_ASSIGN_OR_RETURN(const Attribute literal, term.ToAttribute());
    return TensorOf(literal);
  }

  absl::StatusOr<Declaration> ParseDeclaration(bool may_have_data) {
    Declaration declared;
    start_ = tokens_.Peek();
    GF_ASSIGN_OR_RETURN(declared.name, tokens_.ExpectName());
    if (tokens_.Accept(":")) {
      GF_ASSIGN_OR_RETURN(declared.type, ParseType());
    }
    if (may_have_data && tokens_.Accept("=")) {
      GF_ASSIGN_OR_RETURN(const Expr initializer, ParseExpr(tokens_));
      GF_ASSIGN_OR_RETURN(declared.data, Here(DataOf(initializer, declared.type)));
    }
    return declared;
  }

  absl::StatusOr<Type> ParseType() {
    const std::optional<DType> dtype = DTypeNamed(tokens_.Peek().text);
    if (!dtype) return tokens_.Expected("an element type such as f32");
    tokens_.Take();
    Type type{*dtype};
    if (!tokens_.Accept("[")) return type;
    type.shape.emplace();
    GF_RETURN_IF_ERROR(tokens_.ListUntil("]", [&]() -> absl::Status {
      GF_ASSIGN_OR_RETURN(const Expr expr, ParseExpr(tokens_));
      GF_ASSIGN_OR_RETURN(const Term dim, Here(DimScope().Evaluate(expr)));
      if (!dim.As<Dim>() || dim.AsInt().value_or(0) < 0) return tokens_.Error(expr.ToString() + " is not a size");
      if (type.rank() == kMaxRank) return tokens_.Error("too many dims");
      type.shape->push_back(*dim.As<Dim>());
      return absl::OkStatus();
    }));
    return type;
  }

  // A flat list, one number for all elements, or `random(mean, spread)`.
  absl::StatusOr<Tensor> DataOf(const Expr& expr, const Type& type) {
    const std::optional<Ints> shape = type.StaticShape();
    if (!shape) return Invalid("stored elements need a static shape");
    GF_RETURN_IF_ERROR(ByteSize(type.dtype, *shape).status());
    const bool random = expr.kind == Expr::Kind::kCall && expr.name == "random";
    GF_ASSIGN_OR_RETURN(const Tensor given,
                        Elements(random ? Expr{.kind = Expr::Kind::kList, .operands = expr.operands} : expr));
    if (random) {
      const Floats settings = given.ToVector<double>();
      if (settings.size() > 2) return Invalid("random takes a mean and a spread");
      return Tensor::Random(type.dtype, *shape, ++draws_, settings.empty() ? 0 : settings[0],
                            settings.size() < 2 ? 1 : std::abs(settings[1]));
    }
    if (given.size() == Product(*shape)) return given.To(type.dtype).Reshaped(*shape);
    if (given.rank() > 0) return Invalid("{} elements do not fill {}", given.size(), type.ToString());
    Tensor filled(type.dtype, *shape);
    const Tensor element = given.To(type.dtype);
    for (size_t at = 0; at < filled.byte_size(); at += element.byte_size()) {
      std::copy_n(element.bytes(), element.byte_size(), filled.mutable_bytes() + at);
    }
    return filled;
  }

  absl::StatusOr<Value*> Lookup(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) return Invalid("{} is not defined", SpellName(name));
    return found->second;
  }

  absl::Status Define(Value* value) {
    if (!values_.emplace(value->name(), value).second) {
      return Here<Value*>(Invalid("{} is defined twice", SpellName(value->name()))).status();
    }
    scope_.push_back(value->name());
    return absl::OkStatus();
  }

  TokenStream tokens_;
  Rewriter rewriter_;
  const ParseHook& complete_;
  Token start_;  // Of the item being parsed.
  StringMap<Value*> values_;
  Strings scope_;
  uint64_t draws_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Graph>> ParseGraph(std::string_view text, const ParseHook& complete) {
  GF_ASSIGN_OR_RETURN(TokenStream tokens, TokenStream::Of(text));
  auto graph = std::make_unique<Graph>();
  GF_RETURN_IF_ERROR(GraphParser(std::move(tokens), *graph, complete).Parse());
  return graph;
}

}  // namespace graphfuse
