// Pooling and interpolation, as tables of taps for the two axes of an image.
#include <cmath>
#include <numeric>

#include "graphfuse/kernels/cpu/resample.h"
#include "graphfuse/ops/semantics.h"
#include "graphfuse/ops/sliding.h"
#include "graphfuse/runtime/cpu/op_rules.h"
#include "graphfuse/runtime/cpu/row_rules.h"

namespace graphfuse::cpu {
namespace {

using kernels::ResampledAxis;

// The tables count in 32 bits, and a float holds each position exactly.
constexpr int64_t kLongestTable = 1 << 24;

// Adds a position that averages `count` taps, `step` apart, as if there were `cells` of them.
void AddWindow(ResampledAxis& axis, int64_t first, int64_t count, int64_t step, int64_t cells) {
  axis.AddPosition();
  for (int64_t i = 0; i < count; ++i) {
    axis.taps.push_back({static_cast<int32_t>(first + i * step), 1 / static_cast<float>(cells)});
  }
}

ResampledAxis OneRow() {
  ResampledAxis axis{1};
  AddWindow(axis, 0, 1, 1, 1);
  return axis;
}

// The axes from `first` on are resampled, one for each of `axes`.
void EmitResample(Lowering& lowering, const Step& step, int first, std::vector<ResampledAxis> axes, bool maximum) {
  const View source = lowering.Read(step, 0);
  const int rank = source.rank(), end = first + static_cast<int>(axes.size());
  // With few channels, vectors are fuller along the rows of each plane.
  constexpr int64_t kFewChannels = 8;
  Order order = PlainOrder(rank);
  const bool moves_channels = end == rank && first > 0 && source.dims[first - 1] >= kFewChannels;
  if (moves_channels) std::rotate(order.begin() + first - 1, order.begin() + first, order.end());
  const bool is_matrix = moves_channels || end + 1 == rank;
  const Packing packing = is_matrix ? Packing::kRows : Packing::kDense;
  if (axes.size() == 1) axes.insert(axes.begin(), OneRow());
  const int64_t channels = moves_channels ? source.dims[first - 1] : Product(std::span(source.dims).subspan(end));
  const auto params = std::make_shared<const kernels::ResampleParams>(
      kernels::ResampleParams{source.size() / (channels * axes[0].input * axes[1].input), channels, std::move(axes[0]),
                              std::move(axes[1]), maximum});

  std::vector inputs{lowering.Arrange(source, order, packing), View()};
  const Slot* result = &step.outputs[0];
  if (const Step* add = lowering.SoleReader(*result); add != nullptr && add->def->name() == "elementwise_add") {
    const Slot& other = add->inputs[add->inputs[0].buffer == result->buffer ? 1 : 0];
    if (lowering.IsReady(other) && other.type.dtype == DType::kF32 && other.type.shape == result->type.shape) {
      inputs[1] = lowering.Arrange(lowering.Read(other), order, packing);
      lowering.Absorb(*add);
      result = &add->outputs[0];
    }
  }
  const View y = lowering.Allocate(*result, order, packing);
  const auto stride = [&](const View& view) { return is_matrix && view.exists() ? *view.RowStride(order) : channels; };
  lowering.Emit({.kernel = "resample", .scratch_floats = kernels::ResampleScratchSize(*params, lowering.threads())},
                inputs, {y},
                [params, strides = std::array{stride(inputs[0]), stride(inputs[1]), stride(y)}](const KernelArgs& a) {
                  kernels::Resample(*params, {a.in(0), strides[0]}, {a.in(1), strides[1]}, {a.out(), strides[2]},
                                    a.scratch, a.pool);
                });
}

bool IsMaximum(const OpCall& call) { return call.def.name().ends_with("max_pool"); }
bool IsAdaptive(const OpCall& call) { return call.def.name().starts_with("adaptive_"); }

ResampledAxis WindowsOf(const Sliding& s, bool count_pads) {
  ResampledAxis axis{s.input.value()};
  const auto taps_before = [&](int64_t distance) {
    return std::clamp<int64_t>((distance + s.dilation - 1) / s.dilation, 0, s.window);
  };
  for (int64_t start = -s.before.value(); axis.output() < s.output.value(); start += s.stride) {
    const int64_t skipped = taps_before(-start), count = taps_before(axis.input - start) - skipped;
    AddWindow(axis, start + skipped * s.dilation, count, s.dilation,
              count_pads ? taps_before(axis.input + s.after.value() - start) : count);
  }
  return axis;
}

ResampledAxis EvenWindows(int64_t input, int64_t output) {
  ResampledAxis axis{input};
  for (int64_t i = 0; i < output; ++i) {
    const int64_t first = i * input / output, count = ((i + 1) * input + output - 1) / output - first;
    AddWindow(axis, first, count, 1, count);
  }
  return axis;
}

bool TakesPool(const OpCall& call, const Type& result) {
  for (int i = 0, axis = FirstSpatialAxis(call); i + 2 < result.rank(); ++i, ++axis) {
    const int64_t input = call.type(0).dim(axis).value(), window = IsAdaptive(call) ? 1 : call.Attr<Ints>("window")[i];
    if (input > kLongestTable || result.dim(axis).value() > kLongestTable / std::min(window, input)) return false;
  }
  return result.rank() <= 4;
}

void LowerPool(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const Ints input = ShapeOf(step.inputs[0]), output = ShapeOf(step.outputs[0]);
  const int first = FirstSpatialAxis(call), count = static_cast<int>(input.size()) - 2;
  const auto slidings = IsAdaptive(call) ? std::vector<Sliding>() : *SlidingsOf(call, call.Attr<Ints>("window"));
  std::vector<ResampledAxis> axes;
  std::vector<bool> spatial(input.size());
  for (int i = 0; i < count; ++i) {
    axes.push_back(IsAdaptive(call) ? EvenWindows(input[first + i], output[first + i])
                                    : WindowsOf(slidings[i], call.Flag("count_pads")));
    spatial[first + i] = true;
  }
  const auto is_global_mean = [](const ResampledAxis& axis) {
    return axis.output() == 1 && std::ssize(axis.taps) == axis.input &&
           axis.taps[0].weight == 1 / static_cast<float>(axis.input);
  };
  if (!IsMaximum(call) && std::ranges::all_of(axes, is_global_mean)) {
    return LowerReduction(lowering, step, kernels::ReduceOp::kMean, spatial);
  }
  EmitResample(lowering, step, first, std::move(axes), IsMaximum(call));
}

// The scale that the call states for an axis. Nothing if it gives sizes, or leaves the axis out.
std::optional<float> StatedScale(const OpCall& call, int axis) {
  if (!call.has(2) || (call.has(1) && CountOf(call.type(1)) > 0)) return std::nullopt;
  const Ints& axes = call.Attr<Ints>("axes");
  const std::vector<float> scales = call.data(2).ToVector<float>();
  for (size_t i = 0; i < scales.size(); ++i) {
    if (*ResolveAxis(axes.empty() ? static_cast<int64_t>(i) : axes[i], call.type(0).rank()) == axis) return scales[i];
  }
  return std::nullopt;
}

Ints ResizedAxes(const OpCall& call, const Type& result) {
  Ints axes;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result.dim(axis) != call.type(0).dim(axis) || StatedScale(call, axis).value_or(1) != 1) axes.push_back(axis);
  }
  return axes;
}

bool TakesInterpolate(const OpCall& call, const Type& result) {
  if (result.shape == call.type(0).shape || (call.has(2) && call.operands[2].data == nullptr)) return false;
  const Ints axes = ResizedAxes(call, result);
  const auto is_short = [&](int64_t axis) {
    return std::max(result.dim(axis).value(), call.type(0).dim(axis).value()) < kLongestTable;
  };
  return axes.back() - axes.front() < 2 && std::ranges::all_of(axes, is_short);
}

// Interpolating the positions themselves says where each result comes from, by the op's own rules of rounding.
ResampledAxis TapsOfInterpolation(const OpRegistry& registry, const OpCall& call, int axis, int64_t output) {
  const int64_t input = call.type(0).dim(axis).value();
  std::vector<double> positions(input);
  std::iota(positions.begin(), positions.end(), 0);
  // A first axis that doubles keeps the op from copying an axis whose scale leaves its size as it is.
  const std::optional<float> scale = StatedScale(call, axis);
  const Tensor ramp = Tensor::Of(positions, {1, input}),
               amounts = scale ? Tensor::Vector<float>({2, *scale}) : Tensor::Vector<int64_t>({2, output});
  const Type ramp_type = ramp.type(), amounts_type = amounts.type();
  Attributes attributes = call.attributes;
  attributes.Set("axes", Ints());
  OpCall probe{call.def, attributes, {{&ramp_type, &ramp}, {}, {}}};
  probe.operands[scale ? 2 : 1] = {&amounts_type, &amounts};
  const Tensor sources = (*Evaluate(registry, probe))[0];
  ResampledAxis taps{input};
  for (const double source : std::span(sources.data<double>(), output)) {
    const auto at = static_cast<float>(source), low = std::floor(at);
    taps.AddPosition();
    taps.taps.push_back({static_cast<int32_t>(low), 1 - (at - low)});
    if (at > low) taps.taps.push_back({static_cast<int32_t>(low) + 1, at - low});
  }
  return taps;
}

void LowerInterpolate(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const Type& result = step.outputs[0].type;
  Ints resized = ResizedAxes(call, result);
  // An image keeps both its axes, and so its layout, even if only one of them changes.
  if (result.rank() == 4 && resized.size() == 1 && resized[0] >= 2) resized = {2, 3};
  std::vector<ResampledAxis> axes;
  for (const int64_t axis : resized) {
    axes.push_back(TapsOfInterpolation(lowering.registry(), call, static_cast<int>(axis), result.dim(axis).value()));
  }
  EmitResample(lowering, step, static_cast<int>(resized[0]), std::move(axes), /*maximum=*/false);
}

constexpr OpRule kRules[] = {
    {"max_pool", TakesPool, LowerPool},
    {"avg_pool", TakesPool, LowerPool},
    {"adaptive_max_pool", TakesPool, LowerPool},
    {"adaptive_avg_pool", TakesPool, LowerPool},
    {"interpolate", TakesInterpolate, LowerInterpolate},
};

}  // namespace

std::span<const OpRule> ResamplingRules() { return kRules; }

}  // namespace graphfuse::cpu
