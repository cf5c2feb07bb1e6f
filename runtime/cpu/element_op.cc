#include "graphfuse/runtime/cpu/element_op.h"

#include <cmath>

#include "graphfuse/ops/elementwise.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

using kernels::BinaryOp;
using kernels::UnaryFunction;
using kernels::UnaryOp;

struct NamedUnary {
  std::string_view name;
  UnaryFunction function;
};

// Adding -0 changes nothing, not even the sign of a zero.
constexpr float kNoShift = -0.f;

constexpr auto kUnaries = std::to_array<NamedUnary>({
    {"relu", {UnaryOp::kRelu}},
    {"hard_swish", {UnaryOp::kHardSwish}},
    {"silu", {UnaryOp::kSilu}},
    {"sigmoid", {UnaryOp::kSigmoid}},
    {"tanh", {UnaryOp::kTanh}},
    {"gelu", {UnaryOp::kGelu}},
    {"gelu_tanh", {UnaryOp::kGeluTanh}},
    {"clip", {UnaryOp::kClip}},
    {"leaky_relu", {UnaryOp::kLeakyRelu}},
    {"hard_sigmoid", {UnaryOp::kHardSigmoid}},
    {"exp", {UnaryOp::kExp}},
    {"erf", {UnaryOp::kErf}},
    {"sqrt", {UnaryOp::kSqrt}},
    {"reciprocal", {UnaryOp::kReciprocal}},
    {"abs", {UnaryOp::kAbs}},
    {"neg", {UnaryOp::kAffine, -1, kNoShift}},
});

struct NamedBinary {
  std::string_view name;
  BinaryOp op;
};

constexpr auto kBinaries = std::to_array<NamedBinary>({
    {"elementwise_add", BinaryOp::kAdd},
    {"elementwise_mul", BinaryOp::kMul},
    {"elementwise_sub", BinaryOp::kSub},
    {"elementwise_div", BinaryOp::kDiv},
    {"elementwise_max", BinaryOp::kMax},
    {"elementwise_min", BinaryOp::kMin},
    {"prelu", BinaryOp::kPrelu},
});

float Number(const OpCall& call, std::string_view name) { return static_cast<float>(call.Attr<double>(name)); }

// Nothing for NaN, which the functions would not pass on as the ops do.
std::optional<float> KnownScalar(const OpCall& call, int i) {
  if (call.operands[i].data == nullptr || call.data(i).size() != 1) return std::nullopt;
  const float value = call.data(i).ToVector<float>()[0];
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

std::optional<UnaryFunction> WithScalar(BinaryOp op, float scalar, bool scalar_is_first) {
  switch (op) {
    case BinaryOp::kAdd: return {{UnaryOp::kAffine, 1, scalar}};
    case BinaryOp::kMul: return {{UnaryOp::kAffine, scalar, kNoShift}};
    case BinaryOp::kSub: return {{UnaryOp::kAffine, scalar_is_first ? -1.f : 1, scalar_is_first ? scalar : -scalar}};
    case BinaryOp::kMax: return {{UnaryOp::kClip, scalar, INFINITY}};
    case BinaryOp::kMin: return {{UnaryOp::kClip, -INFINITY, scalar}};
    default: return std::nullopt;
  }
}

std::optional<ElementOp> BinaryOf(const OpCall& call, BinaryOp op) {
  if (call.type(1).dtype != DType::kF32) return std::nullopt;
  if (op == BinaryOp::kPrelu && !FitsOrAbsent(call, 1, ShapeOf(call.type(0)))) return std::nullopt;
  for (const int i : {1, 0}) {
    const std::optional<float> scalar = KnownScalar(call, i);
    if (const auto function = scalar ? WithScalar(op, *scalar, i == 0) : std::nullopt)
      return ElementOp{*function, 1 - i};
  }
  return ElementOp{op, 0, 1};
}

std::optional<ElementOp> UnaryOf(const OpCall& call, UnaryFunction function) {
  if (function.op == UnaryOp::kGelu && call.Flag("approximate")) function.op = UnaryOp::kGeluTanh;
  if (function.op == UnaryOp::kLeakyRelu) function.alpha = Number(call, "alpha");
  if (function.op == UnaryOp::kHardSigmoid)
    function.alpha = Number(call, "slope"), function.beta = Number(call, "offset");
  if (function.op == UnaryOp::kClip) {
    const std::optional<float> low = call.has(1) ? KnownScalar(call, 1) : -INFINITY;
    const std::optional<float> high = call.has(2) ? KnownScalar(call, 2) : INFINITY;
    if (!low || !high) return std::nullopt;
    function.alpha = *low, function.beta = *high;
  }
  return ElementOp{function};
}

}  // namespace

std::optional<ElementOp> ElementOpOf(const OpCall& call) {
  if (!call.has(0) || call.type(0).dtype != DType::kF32) return std::nullopt;
  const std::string& op = call.def.name();
  if (const NamedBinary* binary = FindNamed(kBinaries, op)) return BinaryOf(call, binary->op);
  if (const NamedUnary* unary = FindNamed(kUnaries, op)) return UnaryOf(call, unary->function);
  if (op == "activation") return ElementOp{*ActivationOf(call)};
  if (op == "elementwise_pow" && KnownScalar(call, 1) == 2.f) return ElementOp{BinaryOp::kMul, 0, 0};
  if (op == "scale" && call.Flag("bias_after_scale")) {
    const float bias = Number(call, "bias");
    return ElementOp{UnaryFunction{UnaryOp::kAffine, Number(call, "scale"), bias == 0 ? kNoShift : bias}};
  }
  return std::nullopt;
}

std::optional<UnaryFunction> ActivationOf(const OpCall& call) {
  const std::string& name = call.Text("activation_type");
  if (name.empty()) return std::nullopt;
  UnaryFunction function = FindNamed(kUnaries, name)->function;
  if (function.op == UnaryOp::kClip || function.op == UnaryOp::kLeakyRelu || function.op == UnaryOp::kHardSigmoid) {
    function.alpha = Number(call, "alpha"), function.beta = Number(call, "beta");
  }
  return function;
}

Ints BroadcastPattern(const Step& step, int i) {
  const int rank = step.outputs[0].type.rank();
  return !step.def->is_composite() ? OperandStrides(CallOf(step), i, rank)
                                   : BroadcastStrides(ShapeOf(step.inputs[i]), rank);
}

View ReadBroadcast(Lowering& lowering, const Step& step, int i) {
  return lowering.Read(step, i).Window({0, ShapeOf(step.outputs[0]), BroadcastPattern(step, i)});
}

}  // namespace graphfuse::cpu
