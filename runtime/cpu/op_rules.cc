#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

const OpRule* FindRule(std::string_view op) {
  static const auto* const rules = [] {
    auto* all = new absl::flat_hash_map<std::string_view, const OpRule*>;
    for (const auto list : {AttentionRules(), ConditionRules(), ConvRules(), ElementwiseRules(), MoveRules(),
                            ProductRules(), ResamplingRules(), RowRules()}) {
      for (const OpRule& rule : list) (*all)[rule.name] = &rule;
    }
    return all;
  }();
  const auto found = rules->find(op);
  return found != rules->end() ? found->second : nullptr;
}

}  // namespace

const OpRule* RuleFor(const OpCall& call, std::span<const Type> results) {
  const OpRule* rule = FindRule(call.def.name());
  if (rule == nullptr || results.empty() || CountOf(results[0]) == 0 || CountOf(call.type(0)) == 0) return nullptr;
  const auto is_other_float = [](const OpCall::Operand& operand) {
    return operand.type != nullptr && IsFloat(operand.type->dtype) && operand.type->dtype != DType::kF32;
  };
  if (rule->needs_f32 && (call.type(0).dtype != DType::kF32 || std::ranges::any_of(call.operands, is_other_float))) {
    return nullptr;
  }
  return rule->takes == nullptr || rule->takes(call, results[0]) ? rule : nullptr;
}

const OpRule* RuleFor(const Step& step) {
  return step.outputs.empty() ? nullptr : RuleFor(CallOf(step), {&step.outputs[0].type, 1});
}

std::unique_ptr<Program> Lower(Plan plan, bool use_kernels, Machine& machine, WeightCache& weights) {
  auto program = std::make_unique<Program>(machine);
  program->plan = std::move(plan);
  Lowering lowering(*program, weights);
  while (const Step* step = lowering.Next()) {
    const OpRule* rule = use_kernels ? RuleFor(*step) : nullptr;
    rule != nullptr ? rule->lower(lowering, *step) : lowering.Evaluate(*step);
  }
  lowering.Finish();
  return program;
}

bool FitsOrAbsent(const OpCall& call, int i, const Ints& shape) {
  if (!call.has(i)) return true;
  const Ints own = ShapeOf(call.type(i));
  return call.type(i).dtype == DType::kF32 && own.size() <= shape.size() &&
         std::equal(own.rbegin(), own.rend(), shape.rbegin(), [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

bool IsRowOrAbsent(const OpCall& call, int i, int64_t columns) {
  if (!call.has(i)) return true;
  const Type& type = call.type(i);
  return type.dtype == DType::kF32 && type.rank() > 0 && type.dim(-1).Is(columns) && CountOf(type) == columns;
}

View RepeatingRows(Lowering& lowering, const View& view, const Ints& shape) {
  View wide = view.Broadcast(shape);
  for (int axis = 0; axis + 1 < wide.rank() && wide.strides[axis] == 0; ++axis) wide.dims[axis] = 1;
  return lowering.Dense(wide);
}

}  // namespace graphfuse::cpu
