// The hooks of convolution, pooling and interpolation.
#include "graphfuse/formats/paddle/hooks.h"

namespace graphfuse::paddle {
namespace {

constexpr const char* kNoAdaptiveMax = "Paddle's kernel ignores `adaptive` when it takes the maximum";

bool AllAre(const Ints& numbers, int64_t value) { return numbers == Ints(numbers.size(), value); }

void LiftLayout(const NativeOp& native, CoreOp& core) {
  core.attributes.Set("channels_last", native.Get<std::string>("data_format").ends_with('C'));
}

void LowerLayout(CoreOp& core, NativeOp& native, size_t dims) {
  const std::string spatial = dims == 3 ? "DHW" : "HW";
  native.attributes.Set("data_format", core.Take<bool>("channels_last") ? "N" + spatial + "C" : "NC" + spatial);
}

void LiftPadding(const NativeOp& native, CoreOp& core, size_t dims) {
  const auto algorithm = native.Get<std::string>("padding_algorithm");
  Ints pads = native.Get<Ints>("paddings");
  if (algorithm == "SAME") core.attributes.Set("auto_pad", "same_upper");
  if (algorithm != "EXPLICIT" || AllAre(pads, 0)) return;
  if (pads.size() != dims) return core.attributes.Set("pads", Deinterleave(pads));
  pads.resize(2 * dims);
  std::copy_n(pads.begin(), dims, &pads[dims]);
  core.attributes.Set("pads", pads);
}

Refusal LowerPadding(CoreOp& core, NativeOp& native, size_t dims) {
  const auto automatic = core.attributes.Get<std::string>("auto_pad");
  if (automatic == "same_lower") return "it cannot put the odd cell of padding first";
  core.attributes.Erase("auto_pad");
  Ints pads = core.Take<Ints>("pads");
  pads.resize(2 * dims);
  const Ints before(pads.data(), &pads[dims]);
  native.attributes.Set("paddings", std::equal(before.begin(), before.end(), &pads[dims]) ? before : Interleave(pads));
  native.attributes.Set("padding_algorithm", automatic.empty() ? "EXPLICIT" : "SAME");
  return kDone;
}

size_t SpatialDimsOf(const NativeOp& native) { return native.def->type == "conv3d" ? 3 : 2; }

}  // namespace

Refusal LiftConv(NativeOp& native, CoreOp& core) {
  if (native.Get<std::string>("padding_algorithm") == "SAME") core.attributes.Erase("dilations");  // As Paddle does.
  LiftLayout(native, core);
  LiftPadding(native, core, SpatialDimsOf(native));
  return kDone;
}

Refusal LowerConv(CoreOp& core, NativeOp& native) {
  const size_t dims = SpatialDimsOf(native);
  const Type filter = native.input("Filter").type();
  if (!filter.shape || filter.shape->size() != dims + 2) return "the filter has another rank";
  const bool depthwise = native.Get<int64_t>("groups") > 1 && filter.dim(1).Is(1) &&
                         (core.def->type == "conv" || filter.dim(0).Is(native.Get<int64_t>("groups")));
  if (native.def->type.starts_with("depthwise") && !depthwise) return "it is not depthwise";
  for (const char* name : {"strides", "dilations"}) {
    if (native.Get<Ints>(name).empty()) native.attributes.Set(name, Ints(dims, 1));
  }
  if (core.attributes.Find("auto_pad") && !AllAre(native.Get<Ints>("dilations"), 1))
    return "SAME padding drops the dilation";
  LowerLayout(core, native, dims);
  return LowerPadding(core, native, dims);
}

Refusal LiftPool(NativeOp& native, CoreOp& core) {
  const bool global = native.Get<bool>("global_pooling"), adaptive = global || native.Get<bool>("adaptive");
  const auto kind = native.Get<std::string>("pooling_type");
  if (core.def->type != fmt::format("{}{}_pool", adaptive ? "adaptive_" : "", kind)) return kOtherDefinition;
  LiftLayout(native, core);
  if (adaptive) {
    if (global && native.Get<bool>("adaptive")) return "it is both global and adaptive";
    if (!global && kind == "max") return kNoAdaptiveMax;
    if (!global && !AllAre(native.Get<Ints>("ksize"), 1)) core.attributes.Set("size", native.Get<Ints>("ksize"));
    return kDone;
  }
  core.attributes.Set("window", native.Get<Ints>("ksize"));
  core.attributes.Set("strides", native.Get<Ints>("strides"));
  LiftPadding(native, core, 2);
  const bool same = core.attributes.Find("auto_pad") != nullptr,
             count_pads = kind == "avg" && !native.Get<bool>("exclusive");
  const Ints pads = core.attributes.Get<Ints>("pads", Ints(4));
  if (count_pads && (same || pads.size() != 4 || pads[0] != pads[2] || pads[1] != pads[3]))
    return "it counts uneven padding in its own way";
  // SAME pads until the windows fit exactly, which leaves nothing to round unless they skip cells.
  const bool skips = !std::ranges::equal(native.Get<Ints>("strides"), native.Get<Ints>("ksize"), std::less_equal());
  if (same && skips && native.Get<bool>("ceil_mode")) return "it has both SAME padding and ceil_mode";
  if (!same && native.Get<bool>("ceil_mode")) core.attributes.Set("rounding", "ceil");
  core.attributes.Set("count_pads", count_pads);
  return kDone;
}

Refusal LowerPool(CoreOp& core, NativeOp& native) {
  const Type x = native.input("X").type();
  if (x.has_rank() && x.rank() != 4) return "it pools two axes";
  native.attributes.Set("pooling_type", core.def->type.ends_with("max_pool") ? "max" : "avg");
  LowerLayout(core, native, 2);
  if (core.def->type.starts_with("adaptive")) {
    const Ints size = core.Take<Ints>("size");
    if (!size.empty() && core.def->type == "adaptive_max_pool") return kNoAdaptiveMax;
    native.attributes.Set(size.empty() ? "global_pooling" : "adaptive", true);
    native.attributes.Set("ksize", size.empty() ? Ints{1, 1} : size);
    return kDone;
  }
  if (core.attributes.Get<std::string>("rounding") == "ceil")
    native.attributes.Set("ceil_mode", core.Take<std::string>("rounding") == "ceil");
  const Ints strides = core.Take<Ints>("strides");
  native.attributes.Set("ksize", core.Take<Ints>("window"));
  native.attributes.Set("strides", strides.empty() ? Ints{1, 1} : strides);
  native.attributes.Set("exclusive", !core.Take<bool>("count_pads"));
  return LowerPadding(core, native, 2);
}

Refusal LiftInterpolate(NativeOp& native, CoreOp& core) {
  const bool nearest = native.Get<std::string>("interp_method") == "nearest",
             corners = native.Get<bool>("align_corners");
  const Floats scales = native.Get<Floats>("scale");
  if (!scales.empty() && (scales.size() != 2 || !core.input("sizes").empty()))
    return "it has both scales and sizes, or not two scales";
  if (!scales.empty()) core.input("scales") = Argument::Of(Tensor::Vector(scales).To(DType::kF32));
  if (scales.empty() && core.input("sizes").empty()) {
    core.input("sizes") =
        Argument::Of(Tensor::Vector(Ints{native.Get<int64_t>("out_h"), native.Get<int64_t>("out_w")}));
  }
  const bool half_pixel = !nearest && native.Get<int64_t>("align_mode") == 0;
  const auto layout = native.Get<std::string>(NameIn(native, "data_layout", "data_format"));
  core.attributes = {{"axes", layout == "NCHW" ? Ints{2, 3} : Ints{1, 2}},
                     {"mode", nearest ? "nearest" : "linear"},
                     {"coordinates", corners      ? "align_corners"
                                     : half_pixel ? "pytorch_half_pixel"
                                                  : "asymmetric"}};
  if (nearest) core.attributes.Set("rounding", corners ? "round_prefer_ceil" : "floor");
  return kDone;
}

Refusal LowerInterpolate(CoreOp& core, NativeOp& native) {
  const bool nearest = core.Take<std::string>("mode") == "nearest";
  const auto coordinates = core.Take<std::string>("coordinates"), rounding = core.Take<std::string>("rounding");
  const bool corners = coordinates == "align_corners", half_pixel = coordinates == "pytorch_half_pixel";
  const Ints axes = core.Take<Ints>("axes");
  if (nearest != native.def->type.starts_with("nearest") || coordinates == "half_pixel" ||
      (nearest && (half_pixel || rounding != (corners ? "round_prefer_ceil" : "floor"))) ||
      (axes != Ints{2, 3} && axes != Ints{1, 2})) {
    return "it has no such mode";
  }
  native.attributes = {{"interp_method", nearest ? "nearest" : "bilinear"},
                       {"align_corners", corners},
                       {"align_mode", int64_t{!half_pixel}},
                       {std::string(NameIn(native, "data_layout", "data_format")), axes[0] == 2 ? "NCHW" : "NHWC"},
                       {"out_h", int64_t{-1}},
                       {"out_w", int64_t{-1}},
                       {"scale", Floats()}};
  if (const Tensor* scales = core.input("scales").data()) {
    native.attributes.Set("scale", scales->ToVector<double>());
    core.TakeInput("scales");
  }
  if (const Tensor* sizes = native.input("OutSize").data(); sizes && sizes->size() == 2) {
    native.attributes.Set("out_h", sizes->ToVector<int64_t>()[0]);
    native.attributes.Set("out_w", sizes->ToVector<int64_t>()[1]);
    native.input("OutSize") = {};
  }
  return kDone;
}

}  // namespace graphfuse::paddle
