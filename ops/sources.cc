// The ops that make tensors from sizes.
#include <cmath>

#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

Type VectorOf(DType dtype, Dims elements) { return {dtype, Dims{std::ssize(elements)}, std::move(elements)}; }

absl::StatusOr<Type> InferShapeOf(const OpCall& call, int) {
  const DType dtype = *DTypeNamed(call.Text("dtype"));
  const Type& x = call.type(0);
  if (!x.shape) return Type{dtype, Dims{Dim::Unknown()}};
  const auto place = [&](int64_t at) {
    return x.shape->begin() + std::clamp<int64_t>(at < 0 ? at + x.rank() : at, 0, x.rank());
  };
  const auto start = place(call.Int("start"));
  return VectorOf(dtype, Dims(start, std::max(start, place(call.attributes.Get<int64_t>("end", x.rank())))));
}

absl::StatusOr<Type> InferPack(const OpCall& call, int) {
  const Ints& fallback = call.Attr<Ints>("fallback");
  Dims elements;
  for (int i = 0; i < call.size(); ++i) {
    const Dims item = call.Elements(i).value_or(Dims{Dim::Unknown()});
    if (item.size() > 1) return Invalid("item {} of the list is {}, not one number", i, call.type(i).ToString());
    if (item.empty() && i >= std::ssize(fallback)) {
      return Invalid("item {} of the list is empty, and the op's attribute has no entry {} to stand in", i, i);
    }
    elements.push_back(item.empty() ? fallback[i] : item[0]);
  }
  return VectorOf(DType::kI64, std::move(elements));
}

// For the ops whose shape rule finds all their elements.
absl::StatusOr<Tensor> FromContents(const OpCall& call, const ResultSpec& result) {
  return Tensor::Vector(*FindPrimitive(call.def.type)->infer(call, 0)->StaticContents()).To(result.dtype);
}

absl::Status CheckOneElement(const Type& type) {
  if (!type.shape || Equal(Product(*type.shape), Dim(1)) != Truth::kNo) return absl::OkStatus();
  return Invalid("{} is not one number", type.ToString());
}

absl::StatusOr<Type> InferFull(const OpCall& call, int) {
  GF_RETURN_IF_ERROR(CheckOneElement(call.type(1)));
  Type type{call.type(1).dtype, call.Elements(0)};
  for (const Dim& dim : type.shape.value_or(Dims())) {
    if (dim.IsNonNegative() == Truth::kNo) return Invalid("{} is not a shape", ToString(*type.shape));
  }
  return type;
}

absl::StatusOr<Tensor> Full(const OpCall& call, const ResultSpec& result) {
  return Select(call.data(1), {Ints(Product(result.shape))}).Reshaped(result.shape);
}

absl::StatusOr<Type> InferRange(const OpCall& call, int) {
  for (int i = 0; i < 3; ++i) GF_RETURN_IF_ERROR(CheckOneElement(call.type(i)));
  const DType dtype = call.type(0).dtype;
  Dim count = Dim::Unknown();
  if (IsFloat(dtype) && std::ranges::all_of(call.operands, &OpCall::Operand::data)) {
    const auto number = [&](int i) { return call.data(i).ToVector<double>()[0]; };
    const double steps = std::ceil((number(1) - number(0)) / number(2));
    if (!(std::fabs(steps) < 0x1p46)) return Invalid("the range has no end");
    count = std::max<int64_t>(0, static_cast<int64_t>(steps));
  } else if (IsInteger(dtype)) {
    const auto number = [&](int i) { return call.Elements(i).value_or(Dims{Dim::Unknown()})[0]; };
    if (number(2).Is(0)) return Invalid("the step is 0");
    count = Dim(0) - FloorDiv(number(0) - number(1), number(2));
    const Truth forward = count.IsNonNegative();
    if (forward != Truth::kYes) count = forward == Truth::kNo ? 0 : Dim::Unknown();
  }
  return Type{dtype, Dims{count}};
}

absl::StatusOr<Tensor> Range(const OpCall& call, const ResultSpec& result) {
  if (!IsFloat(result.dtype)) {
    const Ints elements =
        Progression(result.shape[0], call.StaticElements(2)->front(), call.StaticElements(0)->front());
    return Tensor::Vector(elements).To(result.dtype);
  }
  const double start = call.data(0).ToVector<double>()[0], step = call.data(2).ToVector<double>()[0];
  Floats elements(result.shape[0]);
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = start + static_cast<double>(i) * step;
  return Tensor::Vector(elements).To(result.dtype);
}

constexpr Primitive kPrimitives[] = {
    {"shape_of", InferShapeOf, FromContents},
    {"pack", InferPack, FromContents},
    {"full", InferFull, Full, Primitive::Moves::kSecond},
    {"range", InferRange, Range},
};

}  // namespace

std::span<const Primitive> SourcePrimitives() { return kPrimitives; }

}  // namespace graphfuse
