// The ops that look elements up by index.
#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

absl::StatusOr<int64_t> ResolveIndex(int64_t index, int64_t length) {
  if (index < -length || index >= length) return Invalid("index {} is outside a dim of {}", index, length);
  return index < 0 ? index + length : index;
}

absl::StatusOr<Type> Gathered(const OpCall& call, int64_t along) {
  Type type = call.type(0).WithoutContents();
  if (!type.shape || !call.type(1).shape) return Type{type.dtype};
  GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(along, type.rank()));
  type.shape->insert(type.shape->erase(type.shape->begin() + axis), call.type(1).shape->begin(),
                     call.type(1).shape->end());
  return type;
}

absl::StatusOr<Type> InferGather(const OpCall& call, int) { return Gathered(call, call.Int("axis")); }
absl::StatusOr<Type> InferEmbedding(const OpCall& call, int) { return Gathered(call, 0); }

absl::StatusOr<Tensor> Gather(const OpCall& call, const ResultSpec& result) {
  const Tensor& x = call.data(0);
  const int axis = *ResolveAxis(call.Int("axis"), x.rank());
  const Lanes lanes(x.shape(), axis, axis);
  Ints offsets = call.data(1).ToVector<int64_t>();
  for (int64_t& offset : offsets) {
    GF_ASSIGN_OR_RETURN(offset, ResolveIndex(offset, lanes.length));
    offset *= lanes.inner;
  }
  const std::vector<Ints> axes = {Progression(lanes.outer, lanes.length * lanes.inner), offsets,
                                  Progression(lanes.inner, 1)};
  return Select(x, axes).Reshaped(result.shape);
}

absl::StatusOr<Tensor> Embedding(const OpCall& call, const ResultSpec& result) {
  const Lanes table(call.data(0).shape(), 0, 0);
  const int64_t padding = call.Int("padding");
  Ints offsets = call.data(1).ToVector<int64_t>();
  for (int64_t& id : offsets) {
    if (id < 0 || id >= table.length) return Invalid("id {} is outside a table of {} rows", id, table.length);
    id = id == padding ? -1 : id * table.inner;
  }
  return Select(call.data(0), {offsets, Progression(table.inner, 1)}).Reshaped(result.shape);
}

absl::StatusOr<Type> InferGatherElements(const OpCall& call, int) {
  const Type &x = call.type(0), &indices = call.type(1);
  if (x.shape && indices.shape) {
    GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(call.Int("axis"), x.rank()));
    bool fits = x.rank() == indices.rank();
    for (int i = 0; fits && i < x.rank(); ++i) fits = i == axis || LessEqual(indices.dim(i), x.dim(i)) != Truth::kNo;
    if (!fits) return Invalid("indices {} do not fit {}", indices.ToString(), x.ToString());
  }
  return Type{x.dtype, indices.shape};
}

absl::StatusOr<Tensor> GatherElements(const OpCall& call, const ResultSpec& result) {
  const Tensor& x = call.data(0);
  const int axis = *ResolveAxis(call.Int("axis"), x.rank());
  Ints strides = StridesOf(x.shape());
  const int64_t stride = std::exchange(strides[axis], 0);
  const Ints indices = call.data(1).ToVector<int64_t>();
  Ints offsets = OffsetsOf(result.shape, strides);
  for (size_t i = 0; i < offsets.size(); ++i) {
    GF_ASSIGN_OR_RETURN(const int64_t index, ResolveIndex(indices[i], x.shape()[axis]));
    offsets[i] += index * stride;
  }
  return Select(x, {offsets}).Reshaped(result.shape);
}

absl::StatusOr<Type> InferGatherNd(const OpCall& call, int) {
  const Type &x = call.type(0), &indices = call.type(1);
  if (!x.shape || !indices.shape || (indices.rank() > 0 && !indices.dim(-1).is_static())) return Type{x.dtype};
  const int64_t batch = call.Int("batch_dims");
  if (batch >= indices.rank() || indices.dim(-1).value() < 1 || indices.dim(-1).value() > x.rank() - batch ||
      Equal(std::span(*x.shape).first(batch), std::span(*indices.shape).first(batch)) == Truth::kNo) {
    return Invalid("indices {} do not fit {}", indices.ToString(), x.ToString());
  }
  Dims shape(indices.shape->begin(), indices.shape->end() - 1);
  shape.insert(shape.end(), x.shape->begin() + batch + indices.dim(-1).value(), x.shape->end());
  return Type{x.dtype, std::move(shape)};
}

absl::StatusOr<Tensor> GatherNd(const OpCall& call, const ResultSpec& result) {
  const Tensor& x = call.data(0);
  const Ints indices = call.data(1).ToVector<int64_t>(), strides = StridesOf(x.shape());
  const int batch = static_cast<int>(call.Int("batch_dims")), depth = static_cast<int>(call.data(1).shape().back());
  const Lanes lanes(x.shape(), batch, batch + depth - 1);
  Ints offsets(indices.size() / depth);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    offsets[i] = i / (std::ssize(offsets) / lanes.outer) * lanes.length * lanes.inner;
    for (int d = 0; d < depth; ++d) {
      GF_ASSIGN_OR_RETURN(const int64_t index, ResolveIndex(indices[i * depth + d], x.shape()[batch + d]));
      offsets[i] += index * strides[batch + d];
    }
  }
  return Select(x, {offsets, Progression(lanes.inner, 1)}).Reshaped(result.shape);
}

absl::StatusOr<Tensor> Trilu(const OpCall& call, const ResultSpec& result) {
  const Ints diagonal = call.has(1) ? call.data(1).ToVector<int64_t>() : Ints{0};
  if (diagonal.size() != 1 || result.shape.size() < 2) return Invalid("needs a matrix and one diagonal");
  const int64_t rows = result.shape.end()[-2], columns = result.shape.back();
  const bool upper = call.Flag("upper");
  Ints offsets = Progression(rows * columns, 1);
  for (int64_t& offset : offsets) {
    const int64_t above = offset % columns - offset / columns;
    if (upper ? above < diagonal[0] : above > diagonal[0]) offset = -1;
  }
  const int64_t matrices = Product(std::span(result.shape).first(result.shape.size() - 2));
  return Select(call.data(0), {Progression(matrices, rows * columns), offsets}).Reshaped(result.shape);
}

absl::StatusOr<Type> InferChoose(const OpCall& call, int) {
  if (const std::optional<Ints> index = call.StaticElements(0)) {
    if (index->size() != 1 || index->front() < 0 || index->front() >= call.size() - 1) {
      return Invalid("{} is not the index of one of {} choices", ToString(Attribute(*index)), call.size() - 1);
    }
    return call.type(static_cast<int>(index->front()) + 1);
  }
  Type type = call.type(1).WithoutContents();
  for (int i = 2; i < call.size(); ++i) type = Join(type, call.type(i));
  return type;
}

absl::StatusOr<Tensor> Choose(const OpCall& call, const ResultSpec&) {
  return call.data(static_cast<int>(call.StaticElements(0)->front()) + 1);
}

constexpr Primitive kPrimitives[] = {
    {"gather", InferGather, Gather, Primitive::Moves::kFirst},
    {"embedding", InferEmbedding, Embedding},
    {"gather_elements", InferGatherElements, GatherElements},
    {"gather_nd", InferGatherNd, GatherNd},
    {"trilu", nullptr, Trilu},
    {"choose", InferChoose, Choose},
};

}  // namespace

std::span<const Primitive> GatherPrimitives() { return kPrimitives; }

}  // namespace graphfuse
