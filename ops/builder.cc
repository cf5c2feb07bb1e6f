#include "graphfuse/ops/builder.h"

#include "graphfuse/ops/semantics.h"

namespace graphfuse {
namespace {

constexpr int64_t kSmallBytes = 1024;
constexpr size_t kLargeBytes = 1 << 20;

absl::StatusOr<Tensor> LiteralOf(const Term& term) {
  if (term.is_unknown()) return Unsupported("an operand is not known well enough");
  const absl::StatusOr<Attribute> literal = term.ToAttribute();
  if (!literal.ok()) return Unsupported("{}", MessageOf(literal.status()));
  return TensorOf(*literal);
}

// The dtype that a literal takes at operand `index`. Nothing leaves it as i64 or f64.
std::optional<DType> LiteralDType(const OpDef* def, int index, const Tensor& literal, std::span<const Term> arguments) {
  if (def != nullptr && index < std::ssize(def->compat.inputs)) {
    if (const std::vector<DType>& allowed = def->compat.inputs[index].dtypes; !allowed.empty()) return allowed.back();
    if (Contains(def->size_inputs, index)) return IsFloat(literal.dtype()) ? DType::kF32 : DType::kI64;
  }
  if (literal.dtype() == DType::kBool) return std::nullopt;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    const Value* other = arguments[i].value();
    if (other && other->type().dtype != DType::kBool && !(def && Contains(def->size_inputs, i)))
      return other->type().dtype;
  }
  return std::nullopt;
}

}  // namespace

bool FoldsWithin(const OpCall& call, std::span<const Type> results, int64_t slack) {
  for (const OpCall::Operand& operand : call.operands)
    slack += operand.data ? static_cast<int64_t>(operand.data->byte_size()) : 0;
  for (const Type& type : results) {
    const std::optional<Ints> shape = type.StaticShape();
    const absl::StatusOr<size_t> bytes = shape ? ByteSize(type.dtype, *shape) : absl::UnknownError("");
    if (!bytes.ok()) return false;
    slack -= static_cast<int64_t>(*bytes);
  }
  return slack >= 0;
}

Builder::Builder(Rewriter& rewriter, const OpRegistry& registry, Node& before, Folding folding)
    : rewriter_(rewriter),
      registry_(registry),
      before_(before),
      folding_(folding),
      first_constant_(rewriter.graph().constants().size()) {}

absl::StatusOr<Values> Builder::Add(std::string_view op, const Values& operands, const Attributes& attributes,
                                    int result_count) {
  const OpDef* def = registry_.Find(op);
  if (def == nullptr && !Contains(op, '.')) return UnknownName("op", op, registry_.Names());
  NodeSpec spec{op, operands, def ? def->Normalize(attributes) : attributes, result_count};
  Types types;
  if (def != nullptr) {
    if (def->regions > 0) return Invalid("{} needs regions", op);
    if (Refusal why = def->compat.Judge(def->compat.ViewOf(operands, {}, spec.attributes), Doubt::kPasses))
      return Invalid("{}: {}", op, *why);
    const std::vector<SlotCompat>& outputs = def->compat.outputs;
    if (outputs.empty() || !outputs.back().variadic) spec.result_count = static_cast<int>(outputs.size());
    const OpCall call{*def, spec.attributes, OpCall::OperandsOf(operands), spec.result_count};
    const bool on_data =
        CanEvaluate(*def) && std::ranges::all_of(operands, [](const Value* v) { return !v || v->data(); });
    if ((CanEvaluate(*def) || def->result_like >= 0) && !(on_data && folding_ == Folding::kAll)) {
      GF_ASSIGN_OR_RETURN(types, At(op, InferResults(registry_, call)));
    }
    if (on_data && (folding_ == Folding::kAll || FoldsWithin(call, types, std::max(kSmallBytes, growth_)))) {
      GF_ASSIGN_OR_RETURN(Tensors tensors, At(op, Evaluate(registry_, call)));
      // A weight that has been read need not stay in memory, even if the rewrite is refused.
      for (const OpCall::Operand& operand : call.operands) {
        if (operand.data && operand.data->byte_size() >= kLargeBytes)
          operand.data->storage()->Evict(operand.data->bytes(), operand.data->byte_size());
      }
      Values constants;
      for (Tensor& tensor : tensors) constants.push_back(Constant(std::move(tensor)));
      return constants;
    }
  }
  const Node& node = *nodes_.emplace_back(rewriter_.Insert(before_, std::move(spec)));
  for (size_t i = 0; i < types.size(); ++i) rewriter_.SetType(*node.result(i), std::move(types[i]));
  return Values(node.results().begin(), node.results().end());
}

absl::StatusOr<Value*> Builder::Make(std::string_view op, const Values& operands, const Attributes& attributes) {
  GF_ASSIGN_OR_RETURN(const Values results, Add(op, operands, attributes));
  return results[0];
}

absl::StatusOr<Values> Builder::Decompose(const OpDef& def, std::span<Value* const> operands,
                                          const Attributes& attributes) {
  BuildScope scope(this);
  def.compat.Bind(def.compat.ViewOf(operands, {}, attributes), scope);
  for (const Statement& statement : def.decomposition) GF_RETURN_IF_ERROR(scope.Build(statement));
  Values results;
  for (const SlotCompat& output : def.compat.outputs) {
    if (results.emplace_back(scope.Find(output.name)->value()) == nullptr) {
      return Unsupported("the operands of {} are not known well enough to take it apart", def.name());
    }
  }
  return results;
}

void Builder::EraseUnused() {
  const auto unused = [](const Value* result) { return result->uses().empty(); };
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (!(*node)->is_erased() && std::ranges::all_of((*node)->results(), unused)) rewriter_.Erase(**node);
  }
  std::erase_if(nodes_, std::mem_fn(&Node::is_erased));
  rewriter_.EraseUnusedConstants(first_constant_);
}

absl::Status BuildScope::Build(const Statement& statement) {
  statement_ = &statement;
  return Execute(statement);
}

absl::StatusOr<Term> BuildScope::Call(const Expr& call, std::span<const Term> arguments, const Attributes& attributes) {
  if (callbacks_ != nullptr) {
    if (const auto found = callbacks_->find(call.name); found != callbacks_->end())
      return found->second(arguments, builder_);
  }
  if (builder_ == nullptr) return Scope::Call(call, arguments, attributes);
  const std::string_view op = call.kind == Expr::Kind::kOperator ? OpOfOperator(call.name) : call.name;
  const OpDef* def = builder_->registry().Find(op);
  const int variadic = def && !def->compat.inputs.empty() && def->compat.inputs.back().variadic
                           ? static_cast<int>(def->compat.inputs.size()) - 1
                           : -1;
  Values operands;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    const auto* list = arguments[i].As<Term::List>();
    if (arguments[i].value() || arguments[i].is_none()) {
      operands.push_back(arguments[i].value());
    } else if (i == variadic && list && !list->empty() && std::ranges::all_of(*list, &Term::value)) {
      for (const Term& item : *list) operands.push_back(item.value());
    } else {
      GF_ASSIGN_OR_RETURN(const Tensor literal, At(op, LiteralOf(arguments[i])));
      const DType dtype = LiteralDType(def, i, literal, arguments).value_or(literal.dtype());
      if (dtype == DType::kUnknown) return Unsupported("{}: an operand's dtype is not known", op);
      operands.push_back(builder_->Constant(literal.To(dtype)));
    }
  }
  const bool outermost = statement_ != nullptr && &call == &statement_->value;
  GF_ASSIGN_OR_RETURN(
      const Values results,
      builder_->Add(op, operands, attributes, outermost ? static_cast<int>(statement_->targets.size()) : 1));
  if (results.empty()) return Invalid("{} has no result", op);
  if (results.size() == 1 || !outermost) return results[0];
  return Term::List(results.begin(), results.end());
}

}  // namespace graphfuse
