// Attention reads its heads in place, through whatever transposes and slices lead to it.
#include "graphfuse/kernels/cpu/attention.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

constexpr int kMask = 3;

bool IsMultihead(const OpCall& call) { return call.def.name() == "multihead_attention"; }

// The shapes [batch, heads, tokens, size] of Q, K and V.
std::array<Ints, 3> HeadShapes(const OpCall& call) {
  std::array<Ints, 3> shapes;
  for (int i = 0; i < 3; ++i) {
    const Ints own = ShapeOf(call.type(call.has(i) ? i : 0));
    if (!IsMultihead(call)) {
      shapes[i] = own;
      continue;
    }
    const int64_t heads = call.Int(i == 0 ? "heads" : "kv_heads");
    shapes[i] = {own[0], heads, own[1], own[2] / (call.has(1) ? heads : call.Int("heads") + 2 * call.Int("kv_heads"))};
  }
  return shapes;
}

bool TakesAttention(const OpCall& call, const Type& result) {
  const auto [q, k, v] = HeadShapes(call);
  const int64_t group = IsMultihead(call) ? q[1] / k[1] : call.Int("group");
  const auto fits = [&](const Ints& other, int64_t batch, int64_t heads) {
    return Product(other) > 0 && (other[0] == batch || other[0] == 1) && other[1] * group == heads;
  };
  if (!fits(k, q[0], q[1]) || !fits(v, q[0], q[1]) || CountOf(result) != q[0] * q[1] * q[2] * v[3]) return false;
  if (!call.has(kMask)) return true;
  const Type as_floats{call.type(kMask).dtype == DType::kBool ? DType::kF32 : call.type(kMask).dtype,
                       call.type(kMask).shape};
  OpCall with_float_mask = call;
  with_float_mask.operands[kMask] = {&as_floats};
  return FitsOrAbsent(with_float_mask, kMask, {q[0], q[1], q[2], k[2]});
}

// [batch, tokens, heads * size] as [batch, heads, tokens, size].
View SplitHeads(const View& view, const Ints& shape) {
  return {view.buffer,
          view.dtype,
          view.offset,
          shape,
          {view.strides[0], view.strides[2] * shape[3], view.strides[1], view.strides[2]}};
}

kernels::HeadStrides StridesOf(const View& view) {
  const auto stride = [&](int axis) { return view.dims[axis] == 1 ? 0 : view.strides[axis]; };
  return {stride(0), stride(1), stride(2)};
}

// The kernel steps forward only.
View Forward(Lowering& lowering, const View& view, bool has_dense_rows) {
  const bool fits =
      std::ranges::min(view.strides) >= 0 && (!has_dense_rows || view.dims[3] == 1 || view.strides[3] == 1);
  return fits ? view : lowering.Dense(view);
}

void LowerAttention(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const std::array<Ints, 3> shapes = HeadShapes(call);
  std::vector<View> inputs;
  for (int64_t i = 0, begin = 0; i < 3; ++i) {
    View view = lowering.Read(step, call.has(1) ? i : 0);
    const int64_t width = shapes[i][1] * shapes[i][3];
    if (!call.has(1)) view = view.Slice(2, std::exchange(begin, begin + width), width);
    inputs.push_back(Forward(lowering, IsMultihead(call) ? SplitHeads(view, shapes[i]) : view, true));
  }
  const auto& [q, k, v] = shapes;
  kernels::AttentionParams p{q[0],
                             q[1],
                             q[1] / k[1],
                             q[2],
                             k[2],
                             k[3],
                             v[3],
                             StridesOf(inputs[0]),
                             StridesOf(inputs[1]),
                             StridesOf(inputs[2])};
  p.scale = static_cast<float>(call.Attr<double>("scale"));
  p.causal = call.Flag("causal"), p.zero_nan_weights = call.Text("masked_row") == "zeros";
  if (call.has(kMask)) {
    const View& mask =
        inputs.emplace_back(Forward(lowering, lowering.Read(step, kMask).Broadcast({q[0], q[1], q[2], k[2]}), false));
    p.mask = StridesOf(mask), p.mask_key_stride = mask.strides[3];
    p.mask_kind = mask.dtype == DType::kF32 ? kernels::MaskKind::kFloat
                  : call.Flag("mask_fills") ? kernels::MaskKind::kBoolFills
                                            : kernels::MaskKind::kBoolAdds;
    p.mask_value = static_cast<float>(call.Attr<double>("mask_value"));
  }
  // With the heads inside the tokens, the merge that follows is a view.
  const View y = IsMultihead(call) ? SplitHeads(lowering.Allocate(step.outputs[0], {0, 1, 2}), {q[0], q[1], q[2], v[3]})
                                   : lowering.Allocate(step.outputs[0], {0, 2, 1, 3});
  p.y = StridesOf(y);
  const double operations = 2 * static_cast<double>(q[0] * q[1] * q[2]) * static_cast<double>(k[2] * (k[3] + v[3]));
  lowering.Emit(
      {"attention", operations, 0, kernels::AttentionScratchSize(p, lowering.threads())}, inputs, {y},
      [p](const KernelArgs& a) {
        kernels::Attention(p, {a.in(0), a.in(1), a.in(2), a.in<std::byte>(kMask), a.out(), a.scratch}, a.pool);
      });
}

constexpr OpRule kRules[] = {{"sdpa", TakesAttention, LowerAttention},
                             {"multihead_attention", TakesAttention, LowerAttention}};

}  // namespace

std::span<const OpRule> AttentionRules() { return kRules; }

}  // namespace graphfuse::cpu
