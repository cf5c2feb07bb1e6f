// Finds what a tensor of heads [B, H, S, D] was made from, whichever reshapes, transposes and cuts made it.
#include "graphfuse/ops/primitive.h"
#include "graphfuse/passes/fuse/fuse.h"
#include "graphfuse/passes/simplify/simplify.h"

namespace graphfuse {
namespace {

constexpr size_t kLongestChain = 8;

// A tensor's elements, as they lie in an earlier dense one.
struct View {
  static View Dense(const Dims& shape) {
    View view{shape, Dims(shape.size(), 1)};
    for (size_t i = shape.size(); i-- > 1;) view.strides[i - 1] = view.strides[i] * shape[i];
    return view;
  }

  bool Steps(int axis, const Dim& stride) const { return shape[axis].Is(1) || strides[axis] == stride; }

  Dims shape, strides;
  Dim offset = 0;
};

// Nothing if the reshape would have to copy.
std::optional<View> Reshaped(const View& view, const Dims& shape) {
  std::vector<std::pair<Dim, Dim>> runs;  // The size and the stride of each stretch that is evenly spaced.
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i].Is(1)) continue;
    if (runs.empty() || runs.back().second != view.strides[i] * view.shape[i]) runs.emplace_back(1, 0);
    runs.back() = {runs.back().first * view.shape[i], view.strides[i]};
  }
  View result{shape, Dims(shape.size(), 0), view.offset};
  Dim taken = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i].Is(1)) continue;
    if (runs.empty()) return std::nullopt;
    result.strides[i] = runs.back().second * taken;
    taken = taken * shape[i];
    if (taken == runs.back().first) runs.pop_back(), taken = 1;
  }
  return runs.empty() ? std::optional(result) : std::nullopt;
}

// Keeps [start, end) of a static axis, with the bounds read as a slice reads them.
bool Cut(View& view, int64_t axis, int64_t start, int64_t end) {
  axis += axis < 0 ? std::ssize(view.shape) : 0;
  if (axis < 0 || axis >= std::ssize(view.shape) || !view.shape[axis].is_static()) return false;
  const int64_t size = view.shape[axis].value();
  for (int64_t* bound : {&start, &end}) *bound = std::clamp<int64_t>(*bound < 0 ? *bound + size : *bound, 0, size);
  view.offset = view.offset + view.strides[axis] * start;
  view.shape[axis] = end - start;
  return start < end;
}

bool CutBy(View& view, const Value& part) {
  const Node& node = *part.producer();
  const auto axis = node.attributes().Get<int64_t>("axis");
  const auto numbers = [&](int i) { return node.operand(i) ? node.operand(i)->type().StaticContents() : std::nullopt; };
  if (node.op() == "gather") {
    const std::optional<Ints> index = numbers(1);
    return index && index->size() == 1 &&
           Cut(view, axis, index->front(), index->front() == -1 ? INT64_MAX : index->front() + 1);
  }
  if (node.op() == "split") {
    int64_t start = 0, end = 0;
    for (const Value* each : node.results().first(part.result_index() + 1)) {
      if (!each->type().has_rank() || !each->type().dim(axis).is_static()) return false;
      end = (start = end) + each->type().dim(axis).value();
    }
    return Cut(view, axis, start, end);
  }
  const std::optional<Ints> starts = numbers(1), ends = numbers(2), axes = numbers(3);
  if (!starts || !ends || !axes || (node.operand(4) && numbers(4) != Ints(axes->size(), 1))) return false;
  for (size_t i = 0; i < axes->size(); ++i) {
    if (!Cut(view, (*axes)[i], (*starts)[i], (*ends)[i])) return false;
  }
  return true;
}

bool OnlyMoves(const Node* node) {
  return node && (IsReshape(node->op()) || Contains(std::array{"transpose", "slice", "split", "gather"}, node->op())) &&
         node->operand(0)->type().has_rank() && !CheckTouchable(*node, EditKind::kExact);
}

// The view of `result`, given that of its node's first operand.
std::optional<View> Through(View view, const Value& result) {
  const Node& node = *result.producer();
  if (node.op() == "transpose") {
    const std::optional<Ints> perm = PermOf(node);
    if (!perm) return std::nullopt;
    View moved{.offset = view.offset};
    for (const int64_t axis : *perm)
      moved.shape.push_back(view.shape[axis]), moved.strides.push_back(view.strides[axis]);
    return moved;
  }
  if (!IsReshape(node.op()) && !CutBy(view, result)) return std::nullopt;
  return Reshaped(view, *result.type().shape);
}

// Columns of a tensor [B, S, ...], whose other dims count as one.
struct Columns {
  Value* source;
  int64_t start, count, width;
};

std::optional<Columns> ColumnsOf(const View& heads, Value* source) {
  const Dims& shape = *source->type().shape;
  if (shape.size() < 3 || shape[0] != heads.shape[0] || shape[1] != heads.shape[2]) return std::nullopt;
  const Dim width = Product(std::span(shape).subspan(2)), count = heads.shape[1] * heads.shape[3];
  const bool fits = width.is_static() && count.is_static() && heads.offset.is_static() && heads.Steps(3, 1) &&
                    heads.Steps(1, heads.shape[3]) && heads.Steps(2, width) && heads.Steps(0, width * shape[1]) &&
                    count.value() > 0 && heads.offset.value() + count.value() <= width.value();
  return fits ? std::optional(Columns{source, heads.offset.value(), count.value(), width.value()}) : std::nullopt;
}

std::optional<Columns> FindColumns(Value* heads) {
  if (!heads->type().has_rank() || heads->type().rank() != 4) return std::nullopt;
  Values chain = {heads};
  while (chain.size() < kLongestChain && OnlyMoves(chain.back()->producer()))
    chain.push_back(chain.back()->producer()->operand(0));
  for (size_t source = chain.size(); source-- > 0;) {
    std::optional<View> view = View::Dense(*chain[source]->type().shape);
    for (size_t i = source; view && i-- > 0;) view = Through(*view, *chain[i]);
    if (const std::optional<Columns> columns = view ? ColumnsOf(*view, chain[source]) : std::nullopt) return columns;
  }
  return std::nullopt;
}

// joined_heads(x): x [B, H, S, D] as [B, S, H * D], if that takes no transpose. In a guard, whether it does not.
absl::StatusOr<Term> JoinedHeads(const Values& values, Builder* builder) {
  const std::optional<Columns> columns = FindColumns(values[0]);
  if (!columns || builder == nullptr) return Term(columns.has_value());
  Value* rows = columns->source;
  if (rows->type().rank() > 3) {
    GF_ASSIGN_OR_RETURN(rows, builder->Make("reshape", {rows, builder->Vector({0, 0, columns->width})}));
  }
  if (columns->count == columns->width) return rows;
  return builder->Make("slice", {rows, builder->Vector({columns->start}),
                                 builder->Vector({columns->start + columns->count}), builder->Vector({2})});
}

// distinct_heads(x): the heads that x [B, H, S, D] holds several times each in a row. In a guard, how many times, or 1.
absl::StatusOr<Term> DistinctHeads(const Values& values, Builder* builder) {
  const Value* repeated = values[0];
  if (repeated->producer() && IsReshape(repeated->producer()->op())) repeated = repeated->producer()->operand(0);
  const Node* repeat = ProducerIf(repeated, "expand") ? repeated->producer() : ProducerIf(repeated, "tile");
  const Type &heads = values[0]->type(), &wide = repeated->type();
  const auto fail = [&] { return builder ? absl::StatusOr<Term>(Invalid("no head is repeated")) : Term(1); };
  if (!repeat || !heads.has_rank() || heads.rank() != 4 || !wide.has_rank() || wide.rank() < 4) return fail();
  // The copies lie along the axis before S and D.
  const Dim &times = wide.dim(-3), &count = heads.dim(1);
  Dims narrow = *wide.shape;
  narrow.end()[-3] = 1;
  const bool fits = wide.rank() <= 5 && repeat->operand(0)->type().shape == narrow && times.is_static() &&
                    count.is_static() && wide.dim(0) == heads.dim(0) && wide.dim(-2) == heads.dim(2) &&
                    wide.dim(-1) == heads.dim(3);
  if (!fits) return fail();
  if (builder == nullptr) return Term(times);
  return wide.rank() == 4 ? repeat->operand(0) : builder->Make("squeeze", {repeat->operand(0), builder->Vector({2})});
}

}  // namespace

Callbacks HeadCallbacks() {
  return {{"joined_heads", OnTensors(1, JoinedHeads)}, {"distinct_heads", OnTensors(1, DistinctHeads)}};
}

}  // namespace graphfuse
