// Convolutions read and write channels-last, whatever their ops say. A pointwise one takes on the step before it too.
#include "graphfuse/runtime/cpu/conv_rules.h"

#include "graphfuse/kernels/cpu/conv.h"
#include "graphfuse/ops/sliding.h"
#include "graphfuse/runtime/cpu/element_op.h"
#include "graphfuse/runtime/cpu/epilogue_builder.h"
#include "graphfuse/runtime/cpu/op_rules.h"
#include "graphfuse/runtime/cpu/unfolded_conv.h"

namespace graphfuse::cpu {
namespace {

using kernels::ConvGeometry;

enum Operand : uint8_t { kImage, kFilter, kBias, kResidual, kGain, kShift };

bool IsFused(const OpCall& call) { return call.def.name() == "fused_conv"; }
bool IsTransposed(const OpCall& call) {
  return IsFused(call) ? call.Flag("transposed") : call.def.name() == "conv_transpose";
}
bool HasPackableFilter(const OpCall& call) {
  return call.operands[kFilter].data != nullptr && call.type(kFilter).rank() <= 4 && CountOf(call.type(kFilter)) > 0;
}

// One step's convolution, as one of images: a sequence is an image of one row.
struct Convolution {
  explicit Convolution(const Step& of) : step(of), call(CallOf(of)), order(ChannelsLast(call)) {
    const Ints x = InOrder(ShapeOf(step.inputs[kImage]), order), y = InOrder(ShapeOf(step.outputs[0]), order);
    const Ints w = ShapeOf(step.inputs[kFilter]), window(w.begin() + 2, w.end());
    filter = {x.back(), y.back(), window.size() == 2 ? window[0] : 1, window.back(), call.Int("groups")};
    geometry = {x[0], {1, 1}, {1, 1}};
    // Only `auto_pad` needs the sizes, and a transposed conv has none.
    const auto slidings = IsTransposed(call) ? std::vector<Sliding>() : *SlidingsOf(call, window);
    for (size_t i = 0; i < window.size(); ++i) {
      const auto given = [&](std::string_view name, int64_t neutral) {
        return call.Attr<Ints>(name).empty() ? neutral : call.Attr<Ints>(name)[i];
      };
      kernels::ConvAxis& axis = i + 1 < window.size() ? geometry.y : geometry.x;
      axis = {x[i + 1], y[i + 1], given("strides", 1), given("dilations", 1),
              slidings.empty() ? given("pads", 0) : slidings[i].before.value()};
    }
  }

  std::shared_ptr<const kernels::ConvFilter> Pack(Lowering& lowering) const {
    const bool of_one = geometry.y.stride * geometry.x.stride * geometry.y.dilation * geometry.x.dilation == 1;
    return lowering.weights().Filter(call.data(kFilter), filter,
                                     of_one ? kernels::Steps::kOfOne : kernels::Steps::kStridedOrDilated);
  }

  EpilogueBuilder Epilogue(Lowering& lowering) const {
    EpilogueBuilder epilogue(lowering, step.outputs[0], order);
    epilogue.Set(EpilogueBuilder::kBias, lowering.Read(step, kBias));
    if (IsFused(call)) {
      const auto part = call.Flag("residual_last") ? EpilogueBuilder::kResidual : EpilogueBuilder::kAddend;
      epilogue.Set(part, lowering.Read(step, kResidual));
      epilogue.SetActivation(ActivationOf(call));
      epilogue.Set(EpilogueBuilder::kGain, lowering.Read(step, kGain));
      epilogue.Set(EpilogueBuilder::kShift, lowering.Read(step, kShift));
    }
    epilogue.AbsorbFollowers();
    return epilogue;
  }

  void AddTo(Work& work) const {
    const int64_t pixels =
        IsTransposed(call) ? geometry.batch * geometry.y.input * geometry.x.input : geometry.pixels();
    work.operations += 2 * static_cast<double>(pixels) * static_cast<double>(call.data(kFilter).size());
    work.weight_floats += call.data(kFilter).size();
  }

  const Step& step;
  OpCall call;
  Order order;
  kernels::FilterShape filter;
  ConvGeometry geometry;
};

// Emits run(args, conv_args) for the image `inputs[0]`, with the epilogue of `conv`.
template <typename Run>
void EmitConv(Lowering& lowering, const Convolution& conv, const EpilogueBuilder& builder, Work work,
              std::vector<View> inputs, Run run) {
  inputs[0] = lowering.Arrange(inputs[0], conv.order, Packing::kRows);
  const UnboundEpilogue epilogue = builder.Finish(inputs);
  const View y = lowering.Allocate(builder.result(), conv.order, Packing::kRows);
  conv.AddTo(work);
  lowering.Emit(work, inputs, {y},
                [run = std::move(run), epilogue, x_stride = *inputs[0].RowStride(conv.order),
                 y_stride = *y.RowStride(conv.order)](const KernelArgs& a) {
                  run(a, {{a.in(0), x_stride}, epilogue.Bind(a), {a.out(), y_stride}, a.scratch});
                });
}

// The pointwise conv that alone reads `image`, if all else that it needs is ready.
std::optional<Convolution> PointwiseReader(const Lowering& lowering, const Slot& image) {
  const Step* step = lowering.SoleReader(image);
  if (step == nullptr || (step->def->name() != "conv" && step->def->name() != "fused_conv")) return std::nullopt;
  const auto is_ready = [&](const Slot& slot) { return lowering.IsReady(slot); };
  if (step->inputs[kImage].buffer != image.buffer ||
      !std::all_of(step->inputs.begin() + 1, step->inputs.end(), is_ready) || RuleFor(*step) == nullptr ||
      !HasPackableFilter(CallOf(*step))) {
    return std::nullopt;
  }
  std::optional<Convolution> conv(*step);
  if (IsTransposed(conv->call) || !kernels::IsPointwise(conv->filter, conv->geometry)) return std::nullopt;
  return conv;
}

void LowerSeparable(Lowering& lowering, const Convolution& first, const EpilogueBuilder& between,
                    const Convolution& second) {
  lowering.Absorb(second.step);
  std::vector<View> inputs{lowering.Read(first.step, kImage)};
  const UnboundEpilogue epilogue = between.Finish(inputs);
  const auto pointwise = second.Pack(lowering);
  Work work{.kernel = "separable conv",
            .scratch_floats = kernels::FusedPointwiseScratchSize(*pointwise, lowering.threads())};
  first.AddTo(work);
  EmitConv(lowering, second, second.Epilogue(lowering), work, std::move(inputs),
           [depthwise = first.Pack(lowering), epilogue, pointwise, geometry = first.geometry](
               const KernelArgs& a, const kernels::ConvArgs& args) {
             kernels::SeparableConv(*depthwise, epilogue.Bind(a), *pointwise, geometry, args, a.pool);
           });
}

void LowerUnfolded(Lowering& lowering, const Step& step) {
  const std::vector inputs{lowering.Dense(lowering.Read(step, kImage)), lowering.Dense(lowering.Read(step, kFilter)),
                           lowering.Dense(lowering.Read(step, kBias))};
  const View y = lowering.Allocate(step.outputs[0], PlainOrder(inputs[0].rank()));
  const Kernel kernel = UnfoldedConvKernel(CallOf(step), y.dims, lowering.threads());
  const double operations =
      2 * static_cast<double>(y.size()) * static_cast<double>(Product(std::span(inputs[1].dims).subspan(1)));
  lowering.Emit({"unfolded conv", operations, 0, kernel.scratch_floats}, inputs, {y}, kernel.run);
}

void LowerConv(Lowering& lowering, const Step& step) {
  if (!HasPackableFilter(CallOf(step))) return LowerUnfolded(lowering, step);
  const Convolution conv(step);
  const EpilogueBuilder epilogue = conv.Epilogue(lowering);
  const auto emit = [&](std::string_view name, const auto& filter, auto kernel) {
    const Work work{.kernel = name,
                    .scratch_floats = kernels::ConvScratchSize(*filter, conv.geometry, lowering.threads())};
    EmitConv(lowering, conv, epilogue, work, {lowering.Read(step, kImage)},
             [filter, kernel, geometry = conv.geometry](const KernelArgs& a, const kernels::ConvArgs& args) {
               kernel(*filter, geometry, args, a.pool);
             });
  };
  if (IsTransposed(conv.call)) {
    return emit("transposed conv", lowering.weights().TransposedFilter(conv.call.data(kFilter), conv.filter),
                kernels::ConvTranspose);
  }
  const auto filter = conv.Pack(lowering);
  if (!filter->is_depthwise()) {
    return emit(kernels::IsPointwise(conv.filter, conv.geometry) ? "pointwise conv" : "dense conv", filter,
                kernels::Conv);
  }
  const std::optional<Convolution> next = PointwiseReader(lowering, epilogue.result());
  if (next && next->order == conv.order) return LowerSeparable(lowering, conv, epilogue, *next);
  emit("depthwise conv", filter, kernels::Conv);
}

bool TakesConv(const OpCall& call, const Type& result) {
  if (!HasPackableFilter(call)) return call.def.name() == "conv" && !call.Flag("channels_last");
  if (!IsFused(call)) return true;
  // The epilogue's operands must not widen the conv's own result.
  const Ints w = ShapeOf(call.type(kFilter)), order = ChannelsLast(call);
  if (result.rank() != std::ssize(w)) return false;
  const Ints y = InOrder(ShapeOf(result), order);
  const int64_t channels = IsTransposed(call) ? w[1] * call.Int("groups") : w[0];
  if (y.back() != channels || !call.type(kImage).dim(0).Is(y[0])) return false;
  if (!IsRowOrAbsent(call, kGain, channels) || !IsRowOrAbsent(call, kShift, channels)) return false;
  if (!call.has(kResidual)) return true;
  if (IsTransposed(call) || !FitsOrAbsent(call, kResidual, ShapeOf(result))) return false;
  const std::vector<Sliding> slidings = *SlidingsOf(call, Ints(w.begin() + 2, w.end()));
  return std::equal(slidings.begin(), slidings.end(), y.begin() + 1,
                    [](const Sliding& s, int64_t size) { return s.output.Is(size); });
}

constexpr OpRule kRules[] = {
    {"conv", TakesConv, LowerConv}, {"conv_transpose", TakesConv, LowerConv}, {"fused_conv", TakesConv, LowerConv}};

}  // namespace

std::span<const OpRule> ConvRules() { return kRules; }

Order ChannelsLast(const OpCall& call) {
  Order order = PlainOrder(call.type(0).rank());
  if (!call.Flag("channels_last")) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

bool LowerGatedConv(Lowering& lowering, const Step& step) {
  if (step.def->name() != "elementwise_mul") return false;
  const std::optional<Convolution> conv = PointwiseReader(lowering, step.outputs[0]);
  const int gate_index = step.inputs[0].type.shape == step.outputs[0].type.shape ? 1 : 0;
  if (!conv || step.inputs[1 - gate_index].type.shape != step.outputs[0].type.shape) return false;
  View gate = ReadBroadcast(lowering, step, gate_index);
  for (size_t i = 1; i + 1 < conv->order.size(); ++i) {
    if (gate.dims[conv->order[i]] > 1 && gate.strides[conv->order[i]] != 0) return false;
    gate.dims[conv->order[i]] = 1;
  }
  gate = lowering.Arrange(gate, conv->order, Packing::kRows);
  lowering.Absorb(conv->step);
  const auto filter = conv->Pack(lowering);
  EmitConv(lowering, *conv, conv->Epilogue(lowering),
           {.kernel = "gated conv", .scratch_floats = kernels::FusedPointwiseScratchSize(*filter, lowering.threads())},
           {lowering.Read(step, 1 - gate_index), gate},
           [filter, geometry = conv->geometry, stride = *gate.RowStride(conv->order)](const KernelArgs& a,
                                                                                      const kernels::ConvArgs& args) {
             kernels::GatedConv({a.in(1), stride}, *filter, geometry, args, a.pool);
           });
  return true;
}

}  // namespace graphfuse::cpu
