// Comparisons, `where`, and casts to f32.
#include "graphfuse/kernels/cpu/conditions.h"
#include "graphfuse/runtime/cpu/element_op.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

using kernels::LoopNest;
using kernels::Relation;

// Emits run(loops, args) on these operands of an elementwise step, in the layout of the largest.
template <typename Run>
void EmitMap(Lowering& lowering, const Step& step, std::initializer_list<int> operands, Run run) {
  std::vector<View> inputs;
  for (const int operand : operands) inputs.push_back(ReadBroadcast(lowering, step, operand));
  const Order order = OrderOfLargest(inputs);
  const View y = lowering.Allocate(step.outputs[0], order);
  std::vector<Ints> strides{InOrder(y.strides, order)};
  for (const View& input : inputs) strides.push_back(InOrder(input.strides, order));
  const LoopNest loops(InOrder(y.dims, order), std::vector<std::span<const int64_t>>(strides.begin(), strides.end()));
  lowering.Emit({"condition"}, inputs, {y}, [loops, run](const KernelArgs& a) { run(loops, a); });
}

bool TakesComparison(const OpCall& call, const Type&) {
  const DType dtype = call.type(0).dtype;
  return dtype == call.type(1).dtype && (dtype == DType::kF32 || dtype == DType::kI32 || dtype == DType::kI64);
}

template <Relation kRelation, int kFirst = 0>
void LowerComparison(Lowering& lowering, const Step& step) {
  EmitMap(lowering, step, {kFirst, 1 - kFirst},
          [dtype = step.inputs[0].type.dtype](const LoopNest& loops, const KernelArgs& a) {
            auto* y = reinterpret_cast<uint8_t*>(a.outputs[0]);
            if (dtype == DType::kF32) return kernels::Compare(kRelation, loops, a.in(0), a.in(1), y, a.pool);
            if (dtype == DType::kI32)
              return kernels::Compare(kRelation, loops, a.in<int32_t>(0), a.in<int32_t>(1), y, a.pool);
            kernels::Compare(kRelation, loops, a.in<int64_t>(0), a.in<int64_t>(1), y, a.pool);
          });
}

bool TakesWhere(const OpCall& call, const Type&) {
  return call.type(0).dtype == DType::kBool && call.type(1).dtype == DType::kF32 && call.type(2).dtype == DType::kF32;
}

void LowerWhere(Lowering& lowering, const Step& step) {
  EmitMap(lowering, step, {0, 1, 2}, [](const LoopNest& loops, const KernelArgs& a) {
    kernels::Where(loops, a.in<uint8_t>(0), a.in(1), a.in(2), a.out(), a.pool);
  });
}

bool TakesCast(const OpCall& call, const Type& result) {
  const DType from = call.type(0).dtype;
  return result.dtype == DType::kF32 &&
         (from == DType::kBool || from == DType::kU8 || from == DType::kI32 || from == DType::kI64);
}

void LowerCast(Lowering& lowering, const Step& step) {
  EmitMap(lowering, step, {0}, [from = step.inputs[0].type.dtype](const LoopNest& loops, const KernelArgs& a) {
    if (from == DType::kI32) return kernels::CastToFloat(loops, a.in<int32_t>(0), a.out(), a.pool);
    if (from == DType::kI64) return kernels::CastToFloat(loops, a.in<int64_t>(0), a.out(), a.pool);
    kernels::CastToFloat(loops, a.in<uint8_t>(0), a.out(), a.pool);
  });
}

constexpr OpRule kRules[] = {
    ForAnyDType("equal", TakesComparison, LowerComparison<Relation::kEqual>),
    ForAnyDType("not_equal", TakesComparison, LowerComparison<Relation::kNotEqual>),
    ForAnyDType("less_than", TakesComparison, LowerComparison<Relation::kLess>),
    ForAnyDType("less_equal", TakesComparison, LowerComparison<Relation::kLessOrEqual>),
    ForAnyDType("greater_than", TakesComparison, LowerComparison<Relation::kLess, 1>),
    ForAnyDType("greater_equal", TakesComparison, LowerComparison<Relation::kLessOrEqual, 1>),
    ForAnyDType("where", TakesWhere, LowerWhere),
    ForAnyDType("cast", TakesCast, LowerCast),
};

}  // namespace

std::span<const OpRule> ConditionRules() { return kRules; }

}  // namespace graphfuse::cpu
