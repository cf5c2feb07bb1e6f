// The ops that cut, join, repeat and reorder tensors.
#include "graphfuse/ops/slices.h"

#include <limits>

#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

Type OfRank(DType dtype, int rank) { return {dtype, Dims(rank, Dim::Unknown())}; }

// The elements of the optional operand `i`, or else 0, 1, ... up to `count`.
std::optional<Ints> AxesOr(const OpCall& call, int i, size_t count) {
  return call.has(i) ? call.StaticElements(i) : Progression(static_cast<int64_t>(count), 1);
}

absl::StatusOr<Ints> PermOf(const OpCall& call) {
  const int rank = call.type(0).rank();
  Ints perm = call.Attr<Ints>("perm");
  if (perm.empty()) return Progression(rank, -1, rank - 1);
  GF_ASSIGN_OR_RETURN(const std::vector<bool> named, MarkAxes(perm, rank));
  if (std::ssize(perm) != rank || Contains(named, false)) return Invalid("perm is no permutation of {} axes", rank);
  for (int64_t& axis : perm) axis += axis < 0 ? rank : 0;
  return perm;
}

absl::StatusOr<Type> InferTranspose(const OpCall& call, int) {
  const Type& x = call.type(0);
  const int listed = static_cast<int>(call.Attr<Ints>("perm").size());
  if (!x.shape) return listed > 0 ? OfRank(x.dtype, listed) : x;
  GF_ASSIGN_OR_RETURN(const Ints perm, PermOf(call));
  Dims shape;
  for (const int64_t axis : perm) shape.push_back(x.dim(axis));
  return Type{x.dtype, std::move(shape)};
}

absl::StatusOr<Type> InferJoin(const OpCall& call, int) {
  const bool stacks = call.def.type == "stack";
  Type joined{call.type(0).dtype};
  Dim length = 0;
  int axis = 0;
  for (int i = 0; i < call.size(); ++i) {
    Type part = call.type(i).WithoutContents();
    if (!Compatible({part.dtype}, {joined.dtype})) return Unsupported("the parts differ in dtype");
    if (!part.shape) {
      length = length + (stacks ? 1 : Dim::Unknown());
      continue;
    }
    GF_ASSIGN_OR_RETURN(axis, ResolveAxis(call.Int("axis"), part.rank() + stacks));
    if (stacks) part.shape->insert(part.shape->begin() + axis, 1);
    length = length + std::exchange((*part.shape)[axis], 0);
    if (!Compatible(part, joined)) return Invalid("{} does not fit the parts before it", call.type(i).ToString());
    if (!joined.shape) joined.shape = part.shape;
    for (int d = 0; d < part.rank(); ++d) {
      if (part.dim(d).is_static()) (*joined.shape)[d] = part.dim(d);
    }
  }
  if (joined.shape) (*joined.shape)[axis] = length;
  return joined;
}

absl::StatusOr<Tensor> Join(const OpCall& call, const ResultSpec& result) {
  Tensor joined(result.dtype, result.shape);
  const int axis = *ResolveAxis(call.Int("axis"), joined.rank());
  const int64_t outer = joined.size() == 0 ? 0 : Lanes(result.shape, axis, axis).outer;
  std::byte* to = joined.mutable_bytes();
  for (int64_t row = 0; row < outer; ++row) {
    for (int i = 0; i < call.size(); ++i) {
      const size_t bytes = call.data(i).byte_size() / outer;
      to = std::copy_n(call.data(i).bytes() + row * bytes, bytes, to);
    }
  }
  return joined;
}

absl::StatusOr<Dims> SectionsOf(const OpCall& call, const Dim& length) {
  const int count = call.result_count;
  Dims sections = call.has(1) ? call.Elements(1).value_or(Dims(count, Dim::Unknown())) : Dims();
  if (sections.empty()) {
    sections.assign(count, FloorDiv(length + (count - 1), count));
    sections.back() = -1;
  }
  if (std::ssize(sections) != count) return Invalid("{} sections for {} results", sections.size(), count);
  const auto open = std::ranges::find(sections, Dim(-1));
  Dim rest = length;
  for (auto section = sections.begin(); section != sections.end(); ++section) {
    if (section != open) rest = rest - *section;
  }
  if (open != sections.end()) *open = std::exchange(rest, 0);
  const auto negative = [](const Dim& section) { return section.IsNonNegative() == Truth::kNo; };
  if (Equal(rest, Dim(0)) == Truth::kNo || std::ranges::any_of(sections, negative)) {
    return Invalid("the sections {} do not make up {}", ToString(sections), length.ToString());
  }
  return sections;
}

absl::StatusOr<Type> InferSplit(const OpCall& call, int index) {
  Type type = call.type(0).WithoutContents();
  if (!type.shape) return type;
  GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(call.Int("axis"), type.rank()));
  GF_ASSIGN_OR_RETURN(const Dims sections, SectionsOf(call, type.dim(axis)));
  (*type.shape)[axis] = sections[index];
  return type;
}

struct Cut {
  Dim start = 0, count;
  int64_t step = 1;
  bool dropped = false;
};

// A bound counted from the front, and clamped to [low, length + slack].
Dim Clamp(const Dim& bound, const Dim& length, int64_t low, int64_t slack) {
  // Exporters write "to the end" as the largest 32-bit or 64-bit integer.
  constexpr int64_t kFar = std::numeric_limits<int32_t>::max();
  if (bound.is_static() && !length.is_static() && (bound.value() >= kFar || bound.value() <= -kFar)) {
    return bound.value() > 0 ? length + slack : low;
  }
  const Truth from_front = bound.IsNonNegative();
  if (from_front == Truth::kUnknown) return bound == length && slack == 0 ? bound : Dim::Unknown();
  Dim place = from_front == Truth::kYes ? bound : bound + length, high = length + slack;
  if (LessEqual(high, place) == Truth::kYes) return high;
  if (LessEqual(place, low) == Truth::kYes) return low;
  if (LessEqual(low, place) != Truth::kYes) return Dim::Unknown();
  return LessEqual(place, high) == Truth::kYes ? place
         : high.is_static()                    ? Capped(place, high.value())
                                               : Dim::Unknown();
}

// What a slice takes from each axis. Nothing if the axes are not known.
absl::StatusOr<std::optional<std::vector<Cut>>> CutsOf(const OpCall& call) {
  const Type& x = call.type(0);
  const std::optional<Dims> starts = call.Elements(1), ends = call.Elements(2);
  if (!starts || !ends) return std::nullopt;
  const std::optional<Ints> axes = AxesOr(call, 3, starts->size());
  const std::optional<Ints> steps = call.has(4) ? call.StaticElements(4) : Ints(starts->size(), 1);
  if (!axes || !steps) return std::nullopt;
  if (ends->size() != starts->size() || axes->size() != starts->size() || steps->size() != starts->size()) {
    return Invalid("starts, ends, axes and steps differ in length");
  }
  GF_ASSIGN_OR_RETURN(const std::vector<bool> dropped, MarkAxes(call.Attr<Ints>("dropped"), x.rank()));
  std::vector<Cut> cuts;
  cuts.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) cuts.push_back({.count = x.dim(axis), .dropped = dropped[axis]});
  for (size_t i = 0; i < axes->size(); ++i) {
    GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis((*axes)[i], x.rank()));
    Cut& cut = cuts[axis];
    const Dim& length = x.dim(axis);
    cut.step = std::clamp<int64_t>((*steps)[i], -(int64_t{1} << 47), int64_t{1} << 47);
    if (cut.step == 0) return Invalid("a step is 0");
    const int64_t back = cut.step < 0 ? -1 : 0;
    // Paddle spells x[i] as x[i : i + 1], also where i turns out to be -1.
    const bool last_item = cut.dropped && (*starts)[i].Is(-1) && (*ends)[i].Is(0);
    const Dim end = last_item ? length : Clamp((*ends)[i], length, back, back);
    cut.start = Clamp((*starts)[i], length, 0, back);
    const Dim span = back ? cut.start - end : end - cut.start;
    cut.count = span.IsNonNegative() == Truth::kYes || span == length
                    ? FloorDiv(span + (std::abs(cut.step) - 1), std::abs(cut.step))
                : span.IsNonNegative() == Truth::kNo ? 0
                                                     : Dim::Unknown();
  }
  return cuts;
}

absl::StatusOr<Type> InferSlice(const OpCall& call, int) {
  const Type& x = call.type(0);
  if (!x.shape) return Type{x.dtype};
  GF_ASSIGN_OR_RETURN(const auto cuts, CutsOf(call));
  if (!cuts) return call.Attr<Ints>("dropped").empty() ? OfRank(x.dtype, x.rank()) : Type{x.dtype};
  Dims shape;
  for (const Cut& cut : *cuts) {
    if (!cut.dropped) shape.push_back(cut.count);
    if (cut.dropped && Equal(cut.count, Dim(1)) == Truth::kNo) return Invalid("an index is outside {}", x.ToString());
  }
  return Type{x.dtype, std::move(shape)};
}

absl::StatusOr<Type> InferExpand(const OpCall& call, int) {
  const Type& x = call.type(0);
  std::optional<Dims> shape = call.Elements(1);
  if (!x.shape || !shape) return Type{x.dtype};
  for (Dim& dim : *shape) {
    if (dim.Is(-1)) dim = 1;
    if (dim.IsNonNegative() == Truth::kNo) return Invalid("cannot expand to {}", dim.ToString());
    if (dim.IsNonNegative() == Truth::kUnknown) dim = Dim::Unknown();
  }
  GF_ASSIGN_OR_RETURN(shape, BroadcastShapes(*x.shape, *shape));
  return Type{x.dtype, std::move(shape)};
}

absl::StatusOr<Tensor> CopyWindow(const OpCall& call, const ResultSpec& result) {
  const StridedWindow window = WindowOf(call, result.index);
  if (Product(window.shape) == 0) return Tensor(result.dtype, result.shape);
  // Select takes a negative offset for padding, so each axis is counted from its lowest element.
  std::vector<Ints> axes = {{window.offset}};
  for (size_t i = 0; i < window.shape.size(); ++i) {
    const int64_t lowest = std::min<int64_t>(0, (window.shape[i] - 1) * window.strides[i]);
    axes[0][0] += lowest;
    axes.push_back(Progression(window.shape[i], window.strides[i], -lowest));
  }
  return Select(call.data(0), axes).Reshaped(result.shape);
}

absl::StatusOr<Type> InferTile(const OpCall& call, int) {
  Type type = call.type(0).WithoutContents();
  const std::optional<Dims> repeats = call.Elements(1);
  if (!type.shape || !repeats) return Type{type.dtype};
  if (repeats->size() > type.shape->size()) type.shape->insert(type.shape->begin(), repeats->size() - type.rank(), 1);
  auto dim = type.shape->end() - std::ssize(*repeats);
  for (const Dim& times : *repeats) {
    if (times.IsNonNegative() == Truth::kNo) return Invalid("cannot repeat {} times", times.ToString());
    *dim = *dim * times;
    ++dim;
  }
  return type;
}

absl::StatusOr<Tensor> Tile(const OpCall& call, const ResultSpec& result) {
  Ints shape = call.data(0).shape();
  shape.insert(shape.begin(), result.shape.size() - shape.size(), 1);
  const Ints strides = StridesOf(shape);
  std::vector<Ints> axes(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t i = 0; i < result.shape[axis]; ++i) axes[axis].push_back(i % shape[axis] * strides[axis]);
  }
  return Select(call.data(0), axes);
}

// The amounts before each axis of x, then those after each. Nothing if the axes are not known.
absl::StatusOr<std::optional<Dims>> PadsOf(const OpCall& call) {
  const int rank = call.type(0).rank();
  const std::optional<Dims> given = call.Elements(1);
  const std::optional<Ints> axes = AxesOr(call, 3, rank);
  if (!given || !axes) return std::nullopt;
  if (given->size() != 2 * axes->size()) return Invalid("{} amounts for {} axes", given->size(), axes->size());
  Dims pads(2L * rank);
  for (size_t i = 0; i < axes->size(); ++i) {
    GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis((*axes)[i], rank));
    pads[axis] = (*given)[i];
    pads[rank + axis] = (*given)[axes->size() + i];
  }
  return pads;
}

absl::StatusOr<Type> InferPad(const OpCall& call, int) {
  Type type = call.type(0).WithoutContents();
  if (!type.shape) return type;
  const std::string& mode = call.Text("mode");
  if (call.has(2) && call.type(2).shape && Equal(Product(*call.type(2).shape), Dim(1)) == Truth::kNo) {
    return Invalid("constant padding takes one value, not {}", call.type(2).ToString());
  }
  GF_ASSIGN_OR_RETURN(const std::optional<Dims> pads, PadsOf(call));
  if (!pads) return OfRank(type.dtype, type.rank());
  for (int axis = 0; axis < type.rank(); ++axis) {
    Dim& dim = (*type.shape)[axis];
    const Dim &before = (*pads)[axis], &after = (*pads)[type.rank() + axis];
    for (const Dim& amount : {before, after}) {
      if (LessEqual(1, amount) != Truth::kYes) continue;
      if (mode == "reflect" && LessEqual(dim, amount) == Truth::kYes) {
        return Invalid("reflect padding of {} needs a larger dim, and axis {} has {}", amount.ToString(), axis,
                       dim.ToString());
      }
      if (mode == "replicate" && dim.Is(0))
        return Invalid("replicate padding has no edge to copy on the empty axis {}", axis);
    }
    dim = dim + before + after;
    if (dim.IsNonNegative() == Truth::kNo) return Invalid("the padding crops more than axis {} has", axis);
  }
  return type;
}

absl::StatusOr<Tensor> Pad(const OpCall& call, const ResultSpec& result) {
  const Tensor& x = call.data(0);
  const Ints pads = *AsInts(**PadsOf(call)), strides = StridesOf(x.shape());
  const std::string& mode = call.Text("mode");
  std::vector<Ints> axes(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t last = x.shape()[axis] - 1;
    for (int64_t i = 0; i < result.shape[axis]; ++i) {
      int64_t from = i - pads[axis];
      if (mode == "reflect") from = from < 0 ? -from : from > last ? 2 * last - from : from;
      if (mode == "replicate") from = std::max<int64_t>(0, std::min(from, last));
      axes[axis].push_back(from < 0 || from > last ? -1 : from * strides[axis]);
    }
  }
  const Tensor value = call.has(2) ? call.data(2).To(x.dtype()) : Tensor();
  return Select(x, axes, call.has(2) ? &value : nullptr);
}

using Moves = Primitive::Moves;
constexpr Primitive kPrimitives[] = {
    {"transpose", InferTranspose, CopyWindow, Moves::kFirst},
    {"slice", InferSlice, CopyWindow, Moves::kFirst},
    {"split", InferSplit, CopyWindow, Moves::kFirst},
    {"expand", InferExpand, CopyWindow, Moves::kFirst},
    {"concat", InferJoin, Join, Moves::kAll},
    {"stack", InferJoin, Join, Moves::kAll},
    {"tile", InferTile, Tile, Moves::kFirst},
    {"pad", InferPad, Pad},
};

}  // namespace

bool IsStridedWindow(std::string_view op) {
  const Primitive* primitive = FindPrimitive(op);
  return primitive != nullptr && primitive->evaluate == CopyWindow;
}

StridedWindow WindowOf(const OpCall& call, int result) {
  const Ints shape = *call.type(0).StaticShape(), strides = StridesOf(shape);
  StridedWindow window{0, shape, strides};
  if (call.def.type == "transpose") {
    const Ints perm = *PermOf(call);
    for (size_t i = 0; i < perm.size(); ++i) window.shape[i] = shape[perm[i]], window.strides[i] = strides[perm[i]];
  } else if (call.def.type == "slice") {
    const std::vector<Cut> cuts = **CutsOf(call);
    for (size_t i = 0; i < cuts.size(); ++i) {
      window.offset += cuts[i].start.value() * strides[i];
      window.shape[i] = cuts[i].count.value();
      window.strides[i] *= window.shape[i] > 1 ? cuts[i].step : 1;
    }
  } else if (call.def.type == "split") {
    const int axis = *ResolveAxis(call.Int("axis"), static_cast<int>(shape.size()));
    const Ints sections = *AsInts(*SectionsOf(call, shape[axis]));
    for (int i = 0; i < result; ++i) window.offset += sections[i] * strides[axis];
    window.shape[axis] = sections[result];
  } else {
    window.shape = *InferExpand(call, 0)->StaticShape();
    window.strides = BroadcastStrides(shape, static_cast<int>(window.shape.size()));
  }
  return window;
}

std::span<const Primitive> SlicePrimitives() { return kPrimitives; }

}  // namespace graphfuse
