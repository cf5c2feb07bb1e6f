#include "graphfuse/formats/pir/hooks.h"

#include <numeric>

#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/formats/paddle/hooks.h"

namespace graphfuse::pir {
namespace {

DType DTypeAttributeOf(const NativeOp& native) { return paddle::DTypeOfCode(native.Get<int64_t>("dtype")).dtype; }

Refusal SetDTypeAttribute(NativeOp& native, DType dtype) {
  if (dtype == DType::kUnknown) return "the input's dtype is not known";
  native.attributes.Set("dtype", paddle::CodeOf(dtype));
  return kDone;
}

// PIR's binary ops have no axis, so a constant gets the dims of 1 that put it there. Paddle fuses a bias of this form.
Refusal LowerBroadcast(CoreOp& core, NativeOp& native) {
  if (Refusal why = core.def->type == "elementwise_div" ? paddle::LowerDivide(core, native) : kDone) return why;
  const auto axis = core.Take<int64_t>("axis");
  if (axis == -1) return kDone;
  const Type x = native.input("X").type();
  const Tensor* y = native.input("Y").data();
  if (y == nullptr || !x.has_rank() || axis < 0 || axis + y->rank() > x.rank())
    return "only a constant can be aligned at an axis";
  Ints shape(x.rank(), 1);
  std::ranges::copy(y->shape(), shape.begin() + axis);
  native.input("Y") = Argument::Of(y->Reshaped(shape));
  return kDone;
}

Refusal LowerCast(CoreOp& core, NativeOp& native) {
  return SetDTypeAttribute(native, *DTypeNamed(core.Take<std::string>("to")));
}

Refusal LiftCast(NativeOp& native, CoreOp& core) {
  return paddle::SetDTypeName(native.Get<int64_t>("dtype"), "to", core);
}

Refusal LowerClip(CoreOp&, NativeOp& native) {
  return native.attributes.Find("min") && native.attributes.Find("max") ? kDone
                                                                        : Refusal("it needs two constant bounds");
}

// The core op broadcasts its slope, which must therefore end in the dims that follow the channels.
Refusal LiftPrelu(NativeOp& native, CoreOp& core) {
  const Type x = core.input("x").type(), slope = core.input("slope").type();
  if (!x.has_rank() || !slope.has_rank()) return "the rank of an input is not known";
  const bool per_channel = native.Get<std::string>("mode") == "channel";
  const int trailing = per_channel && native.Get<std::string>("data_format").starts_with("NC") ? x.rank() - 2 : 0;
  if (x.rank() < 1 + per_channel) return "the input has too few dims";
  if (trailing == 0 && slope.rank() <= 1) return kDone;
  const Tensor* data = core.input("slope").data();
  if (data == nullptr) return "its slope is not at hand";
  Ints shape(1 + trailing, 1);
  shape[0] = data->size();
  core.input("slope") = Argument::Of(data->Reshaped(shape));
  return kDone;
}

// An op with a dtype converts its operands to it, which the core op does not do.
Refusal LiftUnconverted(NativeOp& native, CoreOp&) {
  const DType dtype = DTypeAttributeOf(native);
  const bool converts =
      dtype != DType::kUnknown && std::ranges::any_of(native.inputs, [&](const NativeOp::Input& input) {
        return input.name != "Axes" && input.argument.type().dtype != dtype;
      });
  return converts ? Refusal("it converts its operands to another dtype") : kDone;
}

Refusal LowerRange(CoreOp&, NativeOp& native) { return SetDTypeAttribute(native, native.input("Start").type().dtype); }

// Where the core op may leave its axes out, PIR takes an empty list.
Refusal LowerAxes(CoreOp&, NativeOp& native) {
  if (native.input("Axes").empty()) native.input("Axes") = Argument::Of(Tensor::Vector(Ints()));
  return kDone;
}

Refusal LiftProduct(NativeOp& native, CoreOp& core) {
  if (native.Get<bool>("reduce_all")) core.TakeInput("axes");
  return kDone;
}

Refusal LiftFullWithTensor(NativeOp& native, CoreOp& core) {
  const DType dtype = DTypeAttributeOf(native);
  Argument& value = core.input("value");
  if (dtype != DType::kUnknown && value.type().dtype == dtype) return kDone;
  if (dtype == DType::kUnknown || value.data() == nullptr) return "it converts its value to another dtype";
  value = Argument::Of(value.data()->To(dtype));
  return kDone;
}

Refusal LowerFullWithTensor(CoreOp&, NativeOp& native) {
  return SetDTypeAttribute(native, native.input("Value").type().dtype);
}

Refusal LowerTranspose(CoreOp&, NativeOp& native) {
  if (!native.Get<Ints>("perm").empty()) return kDone;
  const Type x = native.input("X").type();
  if (!x.has_rank()) return "the input's rank is not known";
  Ints reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  native.attributes.Set("perm", reversed);
  return kDone;
}

Refusal LowerEqualSplit(CoreOp& core, NativeOp& native) {
  native.attributes.Set("num", int64_t{std::ssize(core.node->results())});
  return paddle::CountAxisFromTheFront(native);
}

Refusal LowerSlice(CoreOp& core, NativeOp& native) {
  paddle::DropUnitSteps(core);
  const Tensor *starts = native.input("Starts").data(), *ends = native.input("Ends").data();
  if (!native.attributes.Find("axes") && core.input("axes").empty() && starts != nullptr) {
    Ints first(starts->size());
    std::iota(first.begin(), first.end(), 0);
    native.attributes.Set("axes", first);
  }
  const Ints axes = native.attributes.Get<Ints>("axes");
  // Paddle reads [-1:0] as the last element only if the bounds are marked as dynamic.
  const bool is_dynamic = !starts || !ends || Contains(ends->ToVector<int64_t>(), 0);
  native.attributes.Set("infer_flags", Ints(axes.size(), is_dynamic ? -1 : 1));
  return kDone;
}

constexpr Hook kOwnHooks[] = {
    {"broadcast", nullptr, LowerBroadcast},
    {"cast", LiftCast, LowerCast},
    {"clip", nullptr, LowerClip},
    {"prelu", LiftPrelu},
    {"arange", LiftUnconverted, LowerRange},
    {"sum", LiftUnconverted, LowerAxes},
    {"prod", LiftProduct, LowerAxes},
    {"axes", nullptr, LowerAxes},
    {"full_with_tensor", LiftFullWithTensor, LowerFullWithTensor},
    {"transpose", nullptr, LowerTranspose},
    {"split_with_num", nullptr, LowerEqualSplit},
    {"slice", nullptr, LowerSlice},
};

}  // namespace

std::span<const Hook> Hooks() {
  // The first hook of a name is the one that counts.
  static const std::vector<Hook> kHooks = [] {
    std::vector<Hook> hooks(std::begin(kOwnHooks), std::end(kOwnHooks));
    hooks.insert(hooks.end(), paddle::Hooks().begin(), paddle::Hooks().end());
    return hooks;
  }();
  return kHooks;
}

}  // namespace graphfuse::pir
