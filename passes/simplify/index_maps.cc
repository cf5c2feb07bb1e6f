#include "graphfuse/passes/simplify/index_maps.h"

#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

constexpr int kMaxDepth = 8;
constexpr int64_t kMostScanned = 1 << 20;

using Map = std::optional<IndexMap>;

bool IsIndex(const Type& type) { return type.has_rank() && (type.dtype == DType::kI64 || type.dtype == DType::kI32); }

bool IsUniform(const IndexMap& map) {
  return std::ranges::all_of(map.steps, [](const Dim& step) { return step.Is(0); });
}

// Of a tensor of `shape` whose elements are every `spacing`th of `elements`.
Map Scan(std::span<const int64_t> elements, int64_t spacing, const Ints& shape) {
  const int64_t size = Product(shape);
  const auto is_huge = [](int64_t each) { return each > INT32_MAX || each < INT32_MIN; };
  if (size == 0 || std::ranges::any_of(elements, is_huge)) return std::nullopt;
  const Ints strides = StridesOf(shape);
  Ints steps;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    steps.push_back(shape[axis] == 1 ? 0 : elements[strides[axis] * spacing] - elements[0]);
  for (int64_t i = 0; i < size; ++i) {
    int64_t wanted = elements[0];
    for (size_t axis = 0; axis < shape.size(); ++axis) wanted += i / strides[axis] % shape[axis] * steps[axis];
    if (elements[i * spacing] != wanted) return std::nullopt;
  }
  return IndexMap{elements[0], Dims(steps.begin(), steps.end())};
}

// Through a reshape that only adds and drops dims of 1.
Map Reshaped(const IndexMap& map, const Dims& from, const Dims& to) {
  IndexMap result{map.offset};
  size_t next = 0;
  for (const Dim& dim : to) {
    while (next < from.size() && from[next].Is(1)) ++next;
    if (!dim.Is(1) && (next == from.size() || from[next] != dim)) return std::nullopt;
    result.steps.push_back(dim.Is(1) ? 0 : map.steps[next++]);
  }
  return result;
}

Map MapOf(const Value& value, int depth);

// The map of an operand, as it is broadcast to the node's result.
Map MapOfOperand(const Node& node, int index, int depth) {
  const Type &from = node.operand(index)->type(), &to = node.result()->type();
  Map map = MapOf(*node.operand(index), depth + 1);
  if (!map || !to.has_rank() || from.rank() > to.rank() || node.attributes().Find("axis")) return std::nullopt;
  for (int axis = -from.rank(); axis < 0; ++axis) {
    if (!map->steps.end()[axis].Is(0) && from.dim(axis) != to.dim(axis)) return std::nullopt;
  }
  map->steps.insert(map->steps.begin(), to.rank() - from.rank(), 0);
  return map;
}

Map MapOfArithmetic(const Node& node, int depth) {
  const Map a = MapOfOperand(node, 0, depth), b = a ? MapOfOperand(node, 1, depth) : std::nullopt;
  if (!b) return std::nullopt;
  if (node.op() != "elementwise_mul") return a->Plus(*b, node.op() == "elementwise_add" ? 1 : -1);
  const IndexMap zero{0, Dims(a->steps.size(), 0)};
  if (IsUniform(*a)) return zero.Plus(*b, a->offset);
  return IsUniform(*b) ? Map(zero.Plus(*a, b->offset)) : std::nullopt;
}

Map MapOf(const Value& value, int depth) {
  const Type& type = value.type();
  if (!IsIndex(type) || depth > kMaxDepth) return std::nullopt;
  if (type.contents && type.contents->size() == 1) return IndexMap{type.contents->front(), Dims(type.rank(), 0)};
  if (const Tensor* data = value.data())
    return data->size() <= kMostScanned ? Scan(data->ToVector<int64_t>(), 1, data->shape()) : std::nullopt;
  const Node* node = value.producer();
  if (node == nullptr) return std::nullopt;
  const std::string_view op = node->op();
  if (op == "range") {
    const Map start = MapOf(*node->operand(0), depth + 1), step = MapOf(*node->operand(2), depth + 1);
    if (!start || !step) return std::nullopt;
    return IndexMap{start->offset, Dims(1, type.dim(0).Is(1) ? Dim(0) : step->offset)};
  }
  if (op == "expand" || (op == "cast" && type.dtype == DType::kI64)) return MapOfOperand(*node, 0, depth);
  if (op == "elementwise_add" || op == "elementwise_sub" || op == "elementwise_mul")
    return MapOfArithmetic(*node, depth);
  const Map inner = IsReshape(op) ? MapOf(*node->operand(0), depth + 1) : std::nullopt;
  return inner ? Reshaped(*inner, *node->operand(0)->type().shape, *type.shape) : std::nullopt;
}

}  // namespace

IndexMap IndexMap::Plus(const IndexMap& other, const Dim& factor) const {
  IndexMap sum{offset + other.offset * factor, steps};
  for (size_t i = 0; i < steps.size(); ++i) sum.steps[i] = steps[i] + other.steps[i] * factor;
  return sum;
}

std::optional<IndexMap> IndexMapOf(const Value& value) { return MapOf(value, 0); }

std::optional<std::vector<IndexMap>> ComponentMapsOf(const Value& value) {
  const Type& type = value.type();
  if (!IsIndex(type) || type.rank() == 0 || !type.dim(-1).is_static() || type.dim(-1).value() > kMaxRank)
    return std::nullopt;
  const int64_t count = type.dim(-1).value();
  const Tensor* data = value.data();
  const Node* concat = value.producer();
  const bool is_joined = concat && concat->op() == "concat" && std::ssize(concat->operands()) == count &&
                         Contains(Ints{-1, type.rank() - 1}, concat->attributes().Get<int64_t>("axis"));
  if (data ? data->size() == 0 || data->size() > kMostScanned : !is_joined) return std::nullopt;
  const Ints elements = data ? data->ToVector<int64_t>() : Ints();
  std::vector<IndexMap> maps;
  for (int64_t i = 0; i < count; ++i) {
    Map map = data ? Scan(std::span(elements).subspan(i), count, {data->shape().begin(), data->shape().end() - 1})
                   : IndexMapOf(*concat->operand(i));
    if (!map || (!data && !concat->operand(i)->type().dim(-1).Is(1))) return std::nullopt;
    map->steps.resize(type.rank() - 1);
    maps.push_back(*std::move(map));
  }
  return maps;
}

std::optional<IndexMap> MarginOf(const Value& comparison) {
  const Node* node = comparison.producer();
  const std::string_view op = node ? node->op() : "";
  const bool less = op == "less_than" || op == "less_equal";
  if (!less && op != "greater_than" && op != "greater_equal") return std::nullopt;
  const Map high = MapOfOperand(*node, less ? 1 : 0, 0),
            low = high ? MapOfOperand(*node, less ? 0 : 1, 0) : std::nullopt;
  if (!low) return std::nullopt;
  IndexMap margin = high->Plus(*low, -1);
  if (op.ends_with("than")) margin.offset = margin.offset - 1;
  return margin;
}

}  // namespace graphfuse
