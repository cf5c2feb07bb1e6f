// The ops whose result is their operand under another shape.
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

absl::StatusOr<Type> InferIdentity(const OpCall& call, int) { return call.type(0); }

absl::StatusOr<Type> Reshaped(const OpCall& call, bool zero_copies) {
  const Type& x = call.type(0);
  std::optional<Dims> shape = call.Elements(1);
  if (!shape) return Type{x.dtype};
  const std::string wanted = x.shape && x.StaticShape() ? ToString(*shape) : "that shape";
  Dim* inferred = nullptr;
  for (int i = 0; i < std::ssize(*shape); ++i) {
    Dim& dim = (*shape)[i];
    if (dim.Is(-1) && inferred == nullptr) {
      *(inferred = &dim) = 1;
    } else if (dim.Is(0) && zero_copies) {
      if (x.shape && i >= x.rank()) return Invalid("a 0 at index {} has no dim of {} to copy", i, x.ToString());
      dim = x.shape ? x.dim(i) : Dim::Unknown();
    } else if (dim.is_static() && dim.value() < 0) {
      return Invalid("a shape may hold one -1, and no other negative number");
    } else if (dim.IsNonNegative() != Truth::kYes && !(x.shape && Contains(*x.shape, dim))) {
      dim = Dim::Unknown();
    }
  }
  const Dim total = x.shape ? Product(*x.shape) : Dim::Unknown(), rest = Product(*shape);
  if (inferred != nullptr) *inferred = FloorDiv(total, rest);
  const bool checkable = total.is_static() && (rest.is_static() || AsInts(*shape));
  if (checkable && total != (inferred ? rest * *inferred : rest)) {
    return Invalid("the {} elements of {} do not fill {}", total.value(), x.ToString(), wanted);
  }
  return Type{x.dtype, std::move(shape)};
}

absl::StatusOr<Type> InferReshape(const OpCall& call, int) { return Reshaped(call, !call.Flag("allow_zero")); }

absl::StatusOr<Type> InferView(const OpCall& call, int) { return call.has(1) ? Reshaped(call, false) : call.type(0); }

absl::StatusOr<Type> InferFlatten(const OpCall& call, int) {
  Type type = call.type(0).WithoutContents();
  if (!type.shape) return type;
  if (type.shape->empty()) return Type{type.dtype, Dims{1}};
  GF_ASSIGN_OR_RETURN(const int start, ResolveAxis(call.Int("start"), type.rank()));
  GF_ASSIGN_OR_RETURN(const int stop, ResolveAxis(call.Int("stop"), type.rank()));
  if (stop < start) return Invalid("stop lies before start");
  Dims& shape = *type.shape;
  shape[start] = Product(std::span(shape).subspan(start, stop + 1 - start));
  shape.erase(shape.begin() + start + 1, shape.begin() + stop + 1);
  return type;
}

absl::StatusOr<Type> InferFlatten2d(const OpCall& call, int) {
  const Type& x = call.type(0);
  if (!x.shape) return Type{x.dtype, Dims(2, Dim::Unknown())};
  GF_ASSIGN_OR_RETURN(const int axis,
                      call.Int("axis") == x.rank() ? x.rank() : ResolveAxis(call.Int("axis"), x.rank()));
  const std::span<const Dim> dims(*x.shape);
  return Type{x.dtype, Dims{Product(dims.first(axis)), Product(dims.subspan(axis))}};
}

absl::StatusOr<Type> InferSqueeze(const OpCall& call, int) {
  const Type& x = call.type(0);
  const std::optional<Ints> axes = call.has(1) ? call.StaticElements(1) : Ints();
  if (!x.shape || !axes) return Type{x.dtype};
  GF_ASSIGN_OR_RETURN(const std::vector<bool> named, MarkAxes(*axes, std::max(x.rank(), 1)));
  const bool lenient = axes->empty() || call.Flag("lenient");
  Dims shape;
  for (int i = 0; i < x.rank(); ++i) {
    const Truth one = named[i] || axes->empty() ? Equal(x.dim(i), Dim(1)) : Truth::kNo;
    if (one == Truth::kUnknown && lenient) return Type{x.dtype};
    if (one == Truth::kNo && named[i] && !lenient) return Invalid("axis {} of {} is not 1", i, x.ToString());
    if (one == Truth::kNo) shape.push_back(x.dim(i));
  }
  return Type{x.dtype, std::move(shape)};
}

absl::StatusOr<Type> InferUnsqueeze(const OpCall& call, int) {
  Type type = call.type(0).WithoutContents();
  std::optional<Ints> axes = call.StaticElements(1);
  if (!type.shape || !axes) return Type{type.dtype};
  if (!call.Flag("in_turn")) {
    for (int64_t& axis : *axes) {
      GF_ASSIGN_OR_RETURN(axis, ResolveAxis(axis, type.rank() + static_cast<int>(axes->size())));
    }
    std::ranges::sort(*axes);
    if (std::ranges::adjacent_find(*axes) != axes->end()) return Invalid("an axis is given twice");
  }
  for (const int64_t each : *axes) {
    GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(each, type.rank() + 1));
    type.shape->insert(type.shape->begin() + axis, 1);
  }
  return type;
}

absl::StatusOr<Tensor> Reshape(const OpCall& call, const ResultSpec& result) {
  return call.data(0).Reshaped(result.shape);
}

constexpr auto kFirst = Primitive::Moves::kFirst;
constexpr Primitive kPrimitives[] = {
    {"identity", InferIdentity, Reshape},
    {"reshape", InferReshape, Reshape, kFirst},
    {"view", InferView, Reshape, kFirst},
    {"flatten", InferFlatten, Reshape, kFirst},
    {"flatten_2d", InferFlatten2d, Reshape, kFirst},
    {"squeeze", InferSqueeze, Reshape, kFirst},
    {"unsqueeze", InferUnsqueeze, Reshape, kFirst},
};

}  // namespace

std::span<const Primitive> ReshapePrimitives() { return kPrimitives; }

}  // namespace graphfuse
