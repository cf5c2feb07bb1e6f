#include "graphfuse/formats/paddle/hooks.h"

#include <absl/strings/numbers.h>

#include <cmath>

#include "graphfuse/formats/paddle/dtypes.h"

namespace graphfuse::paddle {
namespace {

Refusal LiftCast(NativeOp& native, CoreOp& core) { return SetDTypeName(native.Get<int64_t>("out_dtype"), "to", core); }

Refusal LowerCast(CoreOp& core, NativeOp& native) {
  const DType from = native.input("X").type().dtype;
  if (from == DType::kUnknown) return "the input's dtype is not known";
  native.attributes.Set("in_dtype", CodeOf(from));
  native.attributes.Set("out_dtype", CodeOf(*DTypeNamed(core.Take<std::string>("to"))));
  return kDone;
}

Refusal LiftDType(NativeOp& native, CoreOp& core) {
  const auto code = native.Get<int64_t>("dtype");
  return code < 0 ? kDone : SetDTypeName(code, "dtype", core);
}

Refusal LowerDType(CoreOp& core, NativeOp& native) {
  const std::optional<DType> dtype = DTypeNamed(core.Take<std::string>("dtype"));
  native.attributes.Set("dtype", dtype ? CodeOf(*dtype) : -1);
  return kDone;
}

// A number as an operand of the dtype of x.
Refusal SetNumber(CoreOp& core, std::string_view slot, double number) {
  const DType dtype = core.input("x").type().dtype;
  if (dtype == DType::kUnknown) return "the input's dtype is not known";
  core.input(slot) = Argument::Of(Tensor::Scalar(number).To(dtype));
  return kDone;
}

Refusal LiftRelu6(NativeOp&, CoreOp& core) {
  SetNumber(core, "low", 0);
  return SetNumber(core, "high", 6);
}

Refusal LiftPower(NativeOp& native, CoreOp& core) {
  return SetNumber(core, "y", native.def->type == "square" ? 2 : -0.5);
}

Refusal LiftDropout(NativeOp& native, CoreOp& core) {
  if (native.Get<std::string>(NameIn(native, "dropout_implementation", "mode")) == "downgrade_in_infer") {
    core.attributes.Set("kept",
                        double{1.0f - static_cast<float>(native.Get<double>(NameIn(native, "dropout_prob", "p")))});
  }
  return kDone;
}

// The attribute beside a list is often stale, so it serves only for items that are empty at run time.
Refusal LiftReshape(NativeOp& native, CoreOp& core) {
  if (core.input("shape").is_list) core.input("shape").fallback = native.Get<Ints>("shape");
  return kDone;
}

Refusal LowerReshape(CoreOp&, NativeOp& native) {
  if (const auto* list = FindNamed(native.inputs, "ShapeTensor"))
    native.attributes.Set("shape", list->argument.fallback);
  const auto* tensor = FindNamed(native.inputs, "Shape");
  return tensor && tensor->argument.type().dtype != DType::kI32 ? Refusal("a shape tensor must be i32") : kDone;
}

Refusal LowerSplit(CoreOp& core, NativeOp& native) {
  // Paddle looks at the list only if the attribute is not empty.
  if (const auto* list = FindNamed(native.inputs, "SectionsTensorList"))
    native.attributes.Set("sections", Ints(list->argument.values.size(), -1));
  const bool equal_parts = native.Get<Ints>("sections").empty();
  native.attributes.Set("num", equal_parts ? int64_t{std::ssize(core.node->results())} : 0);
  return equal_parts ? CountAxisFromTheFront(native) : kDone;
}

Refusal LowerSlice(CoreOp& core, NativeOp& native) {
  DropUnitSteps(core);
  const size_t count = native.attributes.Get<Ints>("axes").size();
  // Paddle reads [-1:0] as the last element only if the bounds are marked as dynamic.
  const bool dynamic = native.inputs.size() > 1 || Contains(native.Get<Ints>("ends"), 0);
  native.attributes.Set("infer_flags", Ints(count, dynamic ? -1 : 1));
  for (const char* bounds : {"starts", "ends"}) {
    if (!native.attributes.Find(bounds)) native.attributes.Set(bounds, Ints(count, -1));
  }
  return kDone;
}

Refusal LiftPad(NativeOp& native, CoreOp& core) {
  core.input("pads") = Argument::Of(Tensor::Vector(Deinterleave(native.Get<Ints>("paddings"))));
  return SetNumber(core, "value", native.Get<double>("pad_value"));
}

// The amounts for every axis, with the value moved into `attribute`. Nothing if they are not constant.
std::optional<Ints> TakePads(CoreOp& core, NativeOp& native, std::string_view attribute) {
  const Tensor *pads = core.input("pads").data(), *value = core.input("value").data();
  if (value && value->size() == 1 && value->To(DType::kF32).To(value->dtype()).SameAs(*value)) {
    native.attributes.Set(attribute, value->ToVector<double>()[0]);
    core.TakeInput("value");
  }
  if (pads == nullptr) return std::nullopt;
  const Ints pairs = Interleave(pads->ToVector<int64_t>());
  core.TakeInput("pads");
  return pairs;
}

Refusal LowerPad(CoreOp& core, NativeOp& native) {
  if (const std::optional<Ints> pairs = TakePads(core, native, "pad_value")) native.attributes.Set("paddings", *pairs);
  return kDone;
}

// pad3d lists the width first: left, right, top, bottom, front, back.
Refusal LiftPad3d(NativeOp& native, CoreOp& core) {
  const Ints p = native.Get<Ints>("paddings");
  Ints pairs = {0, 0, p[4], p[5], p[2], p[3], p[0], p[1]};
  pairs.insert(native.Get<std::string>("data_format") == "NCDHW" ? pairs.begin() : pairs.end(), 2, 0);
  core.input("pads") = Argument::Of(Tensor::Vector(Deinterleave(pairs)));
  return native.Get<std::string>("mode") == "constant"
             ? SetNumber(core, "value", native.Get<double>(NameIn(native, "value", "pad_value")))
             : kDone;
}

Refusal LowerPad3d(CoreOp& core, NativeOp& native) {
  const Ints p = TakePads(core, native, NameIn(native, "value", "pad_value")).value_or(Ints());
  if (p.size() != 10 || p[0] != 0 || p[1] != 0) return "it pads three spatial axes";
  const bool channels_first = p[2] == 0 && p[3] == 0;
  if (!channels_first && (p[8] != 0 || p[9] != 0)) return "it pads three spatial axes";
  const int64_t* s = &p[channels_first ? 4 : 2];
  native.attributes.Set("paddings", Ints{s[4], s[5], s[2], s[3], s[0], s[1]});
  native.attributes.Set("data_format", channels_first ? "NCDHW" : "NDHWC");
  return kDone;
}

Refusal LiftFillConstant(NativeOp& native, CoreOp& core) {
  const DType dtype = DTypeOfCode(native.Get<int64_t>("dtype")).dtype;
  const auto text = native.attributes.Get<std::string>("str_value");
  auto number = native.Get<double>("value");
  if (dtype == DType::kUnknown || (!text.empty() && !absl::SimpleAtod(text, &number)))
    return "its value is not understood";
  if (!IsFloat(dtype) && !(std::fabs(number) <= 0x1p53))
    return "Paddle's versions round so large an integer differently";
  core.input("value") = Argument::Of(Tensor::Scalar(number).To(dtype));
  return kDone;
}

Refusal LowerFillConstant(CoreOp& core, NativeOp& native) {
  const Tensor* value = core.input("value").data();
  if (value && SetFillValue(*value, native.attributes)) core.TakeInput("value");
  if (const auto* list = FindNamed(native.inputs, "ShapeTensorList"))
    native.attributes.Set("shape", Ints(list->argument.values.size(), -1));
  return kDone;
}

Refusal LiftAssignValue(NativeOp& native, CoreOp& core) {
  const DType dtype = DTypeOfCode(native.Get<int64_t>("dtype")).dtype;
  const Ints shape = native.Get<Ints>("shape");
  for (const auto& [name, value] : native.attributes) {
    const absl::StatusOr<Tensor> elements = TensorOf(value);
    if (!name.ends_with("values") || !elements.ok() || !ByteSize(dtype, shape).ok() ||
        elements->size() != Product(shape))
      continue;
    core.input("x") = Argument::Of(elements->To(dtype).Reshaped(shape));
    return kDone;
  }
  return "its values do not fill its shape";
}

Refusal LiftTrilu(NativeOp& native, CoreOp& core) {
  core.attributes.Set("upper", !native.Get<bool>("lower"));
  return kDone;
}

Refusal LowerTrilu(CoreOp& core, NativeOp& native) {
  native.attributes.Set("lower", !core.Take<bool>("upper"));
  return kDone;
}

Refusal LowerFusedNorm(CoreOp&, NativeOp& native) {
  native.attributes.Set("begin_norm_axis", native.Get<int64_t>("x_num_col_dims"));
  return kDone;
}

Refusal LiftReduce(NativeOp& native, CoreOp& core) {
  if (native.Get<bool>("reduce_all")) core.TakeInput("axes");
  return kDone;
}

Refusal LowerReduce(CoreOp&, NativeOp& native) {
  native.attributes.Set("reduce_all", native.attributes.Get<Ints>("dim").empty());
  return kDone;
}

Refusal LowerLayerNorm(CoreOp&, NativeOp& native) {
  const Type x = native.input("X").type();
  auto axis = native.Get<int64_t>("begin_norm_axis");
  if (axis < 0 && x.has_rank()) native.attributes.Set("begin_norm_axis", axis += x.rank());
  return kDone;
}

Refusal LiftBatchNorm(NativeOp& native, CoreOp& core) {
  core.attributes.Set("channels_last", native.Get<std::string>(NameIn(native, "data_layout", "data_format")) == "NHWC");
  return kDone;
}

Refusal LowerBatchNorm(CoreOp& core, NativeOp& native) {
  native.attributes.Set(NameIn(native, "data_layout", "data_format"),
                        core.Take<bool>("channels_last") ? "NHWC" : "NCHW");
  native.attributes.Set("is_test", true);
  return kDone;
}

Refusal LowerWhere(CoreOp& core, NativeOp&) {
  const auto fits = [&](const Value* operand) {
    return operand->type().has_rank() && operand->type().shape == core.node->result()->type().shape;
  };
  const bool is_original = core.node->provenance().record >= 0;
  return is_original || std::ranges::all_of(core.node->operands(), fits) ? kDone : Refusal("it does not broadcast");
}

constexpr size_t kMostLookups = 3;

Refusal LiftLookups(NativeOp& native, CoreOp& core) {
  const Values ids = native.input("Ids").values, tables = native.input("Embs").values;
  if (ids.size() != tables.size() || ids.size() > kMostLookups)
    return "it has more than three lookups, or ids with no table";
  for (size_t i = 0; i < ids.size(); ++i) {
    // It also takes [B, S, 1] for [B, S], which the core op does not.
    if (!ids[i]->type().has_rank() || ids[i]->type().rank() != 2) return "its ids are not known to be matrices";
    core.input(fmt::format("table{}", i)).values = {tables[i]};
    core.input(fmt::format("ids{}", i)).values = {ids[i]};
  }
  return kDone;
}

Refusal LowerLookups(CoreOp& core, NativeOp& native) {
  for (size_t i = 0; i < kMostLookups; ++i) {
    for (Value* table : core.TakeInput(fmt::format("table{}", i)).values) native.input("Embs").values.push_back(table);
    for (Value* ids : core.TakeInput(fmt::format("ids{}", i)).values) native.input("Ids").values.push_back(ids);
  }
  return kDone;
}

constexpr Hook kHooks[] = {
    {"lookups", LiftLookups, LowerLookups},
    {"divide", nullptr, LowerDivide},
    {"where", nullptr, LowerWhere},
    {"cast", LiftCast, LowerCast},
    {"dtype", LiftDType, LowerDType},
    {"relu6", LiftRelu6},
    {"power", LiftPower},
    {"dropout", LiftDropout},
    {"reshape", LiftReshape, LowerReshape},
    {"split", nullptr, LowerSplit},
    {"slice", nullptr, LowerSlice},
    {"pad", LiftPad, LowerPad},
    {"pad3d", LiftPad3d, LowerPad3d},
    {"fill_constant", LiftFillConstant, LowerFillConstant},
    {"assign_value", LiftAssignValue},
    {"tril_triu", LiftTrilu, LowerTrilu},
    {"fused_fc_elementwise_layernorm", nullptr, LowerFusedNorm},
    {"reduce", LiftReduce, LowerReduce},
    {"layer_norm", nullptr, LowerLayerNorm},
    {"batch_norm", LiftBatchNorm, LowerBatchNorm},
    {"conv", LiftConv, LowerConv},
    {"pool", LiftPool, LowerPool},
    {"interpolate", LiftInterpolate, LowerInterpolate},
};

}  // namespace

std::span<const Hook> Hooks() { return kHooks; }

Type WithoutDims(Type declared) {
  if (declared.shape) std::ranges::fill(*declared.shape, Dim::Unknown());
  return declared;
}

std::string_view NameIn(const NativeOp& native, std::string_view old_name, std::string_view new_name) {
  return FindNamed(native.def->compat.attrs, old_name) ? old_name : new_name;
}

Refusal SetDTypeName(int64_t code, std::string_view attribute, CoreOp& core) {
  const DType dtype = DTypeOfCode(code).dtype;
  if (dtype == DType::kUnknown) return fmt::format("dtype {} is not one that we compute with", code);
  core.attributes.Set(attribute, std::string(NameOf(dtype)));
  return kDone;
}

Refusal LowerDivide(CoreOp& core, NativeOp&) {
  const Type &dividend = core.node->operand(0)->type(), &result = core.node->result()->type();
  const bool may_widen = IsFloat(result.dtype) && result.has_rank() && dividend.shape != result.shape;
  return may_widen && core.node->provenance().record < 0
             ? Refusal("with oneDNN it is wrong for a dividend that is broadcast")
             : kDone;
}

Refusal CountAxisFromTheFront(NativeOp& native) {
  const Type x = native.input("X").type();
  const auto axis = native.Get<int64_t>("axis");
  if (axis < 0 && x.has_rank()) native.attributes.Set("axis", axis + x.rank());
  return kDone;
}

void DropUnitSteps(CoreOp& core) {
  const Tensor* steps = core.input("steps").data();
  if (steps && steps->ToVector<int64_t>() == Ints(steps->size(), 1)) core.TakeInput("steps");
}

Ints Deinterleave(const Ints& pairs) {
  Ints halves(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) halves[i / 2 + i % 2 * ((pairs.size() + 1) / 2)] = pairs[i];
  return halves;
}

Ints Interleave(const Ints& halves) {
  Ints pairs(halves.size());
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = halves[i / 2 + i % 2 * ((pairs.size() + 1) / 2)];
  return pairs;
}

bool SetFillValue(const Tensor& element, Attributes& attributes) {
  if (element.size() != 1) return false;
  const double number = element.ToVector<double>()[0];
  const bool is_float = IsFloat(element.dtype());
  if (!is_float && std::fabs(number) > 0x1p53) return false;
  attributes.Set("dtype", CodeOf(element.dtype()));
  attributes.Set("value", number);
  attributes.Set("str_value", is_float ? fmt::format("{}", number) : fmt::format("{:.0f}", number));
  return true;
}

}  // namespace graphfuse::paddle
