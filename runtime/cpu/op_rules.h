// Which kernels run an op.
#pragma once

#include "graphfuse/runtime/cpu/lowering.h"

namespace graphfuse::cpu {

struct OpRule {
  std::string_view name;
  // Whether the rule can lower a call with this first result. Neither that nor the first operand is empty. Null means
  // yes.
  bool (*takes)(const OpCall& call, const Type& result);
  void (*lower)(Lowering& lowering, const Step& step);
  bool needs_f32 = true;  // Of the first operand, and of all others that hold floats.
};

constexpr OpRule ForAnyDType(std::string_view op, decltype(OpRule::takes) takes, decltype(OpRule::lower) lower) {
  return {op, takes, lower, /*needs_f32=*/false};
}

std::span<const OpRule> AttentionRules();
std::span<const OpRule> ConditionRules();
std::span<const OpRule> ConvRules();
std::span<const OpRule> ElementwiseRules();
std::span<const OpRule> MoveRules();
std::span<const OpRule> ProductRules();
std::span<const OpRule> ResamplingRules();
std::span<const OpRule> RowRules();

// `call` and `results` have static types. Null if no rule takes the call.
const OpRule* RuleFor(const OpCall& call, std::span<const Type> results);
const OpRule* RuleFor(const Step& step);

// A step that no rule takes goes to the plain evaluator, as all do without `use_kernels`.
std::unique_ptr<Program> Lower(Plan plan, bool use_kernels, Machine& machine, WeightCache& weights);

// For the rules: whether operand `i` is absent, or is f32 and broadcasts against `shape` without widening it.
bool FitsOrAbsent(const OpCall& call, int i, const Ints& shape);
// Whether it is absent, or is f32 and holds just one row of so many numbers.
bool IsRowOrAbsent(const OpCall& call, int i, int64_t columns);
// Dense rows that give `view`, broadcast to `shape`, when they are repeated.
View RepeatingRows(Lowering& lowering, const View& view, const Ints& shape);

}  // namespace graphfuse::cpu
