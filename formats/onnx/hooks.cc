#include "graphfuse/formats/onnx/hooks.h"

#include <absl/strings/ascii.h>

#include <cmath>

#include "graphfuse/formats/onnx/wire.h"

namespace graphfuse::onnx {
namespace {

Refusal LiftCast(NativeOp& native, CoreOp& core) {
  const DType to = DTypeOfCode(native.Get<int64_t>("to"));
  core.attributes.Set("to", std::string(NameOf(to)));
  return to == DType::kUnknown ? Refusal("it casts to a type that we do not compute with") : kDone;
}

Refusal LowerCast(CoreOp& core, NativeOp& native) {
  native.attributes.Set("to", int64_t{CodeOf(*DTypeNamed(core.Take<std::string>("to")))});
  return kDone;
}

Refusal LiftMod(NativeOp& native, CoreOp& core) {
  return native.Get<bool>("fmod") == (core.def->type == "elementwise_fmod") ? kDone : Refusal(kOtherDefinition);
}

Refusal LowerMod(CoreOp& core, NativeOp& native) {
  native.attributes.Set("fmod", core.def->type == "elementwise_fmod");
  return kDone;
}

Refusal LiftGelu(NativeOp& native, CoreOp& core) {
  core.attributes.Set("approximate", native.Get<std::string>("approximate") == "tanh");
  return kDone;
}

Refusal LowerGelu(CoreOp& core, NativeOp& native) {
  native.attributes.Set("approximate", core.Take<bool>("approximate") ? "tanh" : "none");
  return kDone;
}

Refusal LowerSplit(CoreOp& core, NativeOp& native) {
  if (native.version >= 18 && !FindNamed(native.inputs, "sections"))
    native.attributes.Set("num_outputs", int64_t{std::ssize(core.node->results())});
  return kDone;
}

Refusal LiftPad(NativeOp& native, CoreOp& core) {
  const auto mode = native.Get<std::string>("mode");
  core.attributes.Set("mode", mode == "edge" ? "replicate" : mode);
  // The other modes ignore a value.
  if (mode != "constant" && core.input("value").data()) core.TakeInput("value");
  return kDone;
}

Refusal LowerPad(CoreOp& core, NativeOp& native) {
  const auto mode = core.Take<std::string>("mode");
  native.attributes.Set("mode", mode == "replicate" ? "edge" : mode);
  return native.version < 18 && FindNamed(native.inputs, "axes") ? Refusal("it takes axes from opset 18 on") : kDone;
}

Refusal LiftFc(NativeOp&, CoreOp&) { return kOtherDefinition; }

Refusal LowerFc(CoreOp&, NativeOp& native) {
  const bool has_bias = FindNamed(native.inputs, "bias") != nullptr;
  if (!has_bias && (native.version < 11 || !native.Get<bool>("transB"))) return "a bare product is a MatMul";
  return native.input("x").type().has_rank() ? kDone : Refusal("the input's rank is not known");
}

Refusal LiftReduce(NativeOp& native, CoreOp& core) {
  const Tensor* axes = core.input("axes").data();
  return native.Get<bool>("noop_with_empty_axes") && (!axes || axes->size() == 0)
             ? Refusal("it may reduce over no axis")
             : kDone;
}

Refusal LiftWindow(NativeOp& native, CoreOp& core) {
  const auto padding = native.Get<std::string>("auto_pad");
  if (padding != "NOTSET") core.attributes.Erase("pads");
  if (padding.starts_with("SAME")) core.attributes.Set("auto_pad", absl::AsciiStrToLower(padding));
  if (native.attributes.Get<bool>("ceil_mode")) core.attributes.Set("rounding", "ceil_inside");
  return kDone;
}

Refusal LowerWindow(CoreOp& core, NativeOp& native) {
  if (core.attributes.Find("auto_pad"))
    native.attributes.Set("auto_pad", absl::AsciiStrToUpper(core.Take<std::string>("auto_pad")));
  if (core.attributes.Get<std::string>("rounding") == "ceil_inside")
    native.attributes.Set("ceil_mode", !core.Take<std::string>("rounding").empty());
  // Optional, but some importers insist.
  if (const auto* filter = FindNamed(native.inputs, "w")) {
    const Ints shape = filter->argument.type().StaticShape().value_or(Ints());
    if (shape.size() > 2) native.attributes.Set("kernel_shape", Ints(shape.begin() + 2, shape.end()));
  }
  return kDone;
}

Refusal LiftResize(NativeOp& native, CoreOp& core) {
  const auto all_scales = [&](auto holds) {
    return core.input("scales").data() && std::ranges::all_of(core.input("scales").data()->ToVector<double>(), holds);
  };
  if (!core.input("sizes").empty() && all_scales([](double) { return false; })) core.TakeInput("scales");
  if (core.input("scales").empty()) return kDone;
  // The specification and onnxruntime differ in both of these cases.
  if (native.version == 10 && native.Get<std::string>("mode") == "nearest" &&
      !all_scales([](double scale) { return scale >= 1; })) {
    return "it may shrink, which opset 10 leaves open";
  }
  if (core.attributes.Get<std::string>("coordinates") == "align_corners" &&
      !all_scales([](double scale) { return scale == std::floor(scale); })) {
    return "it aligns corners under a fractional scale";
  }
  return kDone;
}

Refusal LowerResize(CoreOp&, NativeOp& native) {
  // Opsets 11 and 12 want an empty tensor for what is not used.
  for (const char* name : {"roi", "scales"}) {
    if (native.version > 10 && native.version < 13 && native.input(name).empty())
      native.input(name) = Argument::Of(Tensor(DType::kF32, {0}));
  }
  return native.version < 18 && !native.attributes.Get<Ints>("axes").empty() ? Refusal("it takes axes from opset 18 on")
                                                                             : kDone;
}

constexpr Hook kHooks[] = {
    {"plain"},  // For an op with inputs that have no effect.
    {"cast", LiftCast, LowerCast},
    {"mod", LiftMod, LowerMod},
    {"gelu", LiftGelu, LowerGelu},
    {"split", nullptr, LowerSplit},
    {"pad", LiftPad, LowerPad},
    {"fc", LiftFc, LowerFc},
    {"reduce", LiftReduce},
    {"window", LiftWindow, LowerWindow},
    {"resize", LiftResize, LowerResize},
};

}  // namespace

std::span<const Hook> Hooks() { return kHooks; }

}  // namespace graphfuse::onnx
