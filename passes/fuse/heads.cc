// Finds what a tensor of heads [B, H, S, D] was made from, whichever reshapes, transposes and cuts made it.
#include "graphfuse/ops/elementwise.h"
#include "graphfuse/ops/primitive.h"
#include "graphfuse/passes/fuse/fuse.h"
#include "graphfuse/passes/simplify/simplify.h"

namespace graphfuse {
namespace {

constexpr size_t kLongestChain = 12;

// A stretch of evenly spaced elements.
struct Run {
  Dim size, stride;
};
using Runs = std::vector<Run>;  // From the outermost in. None has the size 1.

// A tensor's elements, as they lie in an earlier dense one. An axis that a reshape has merged may be several runs.
struct View {
  bool Steps(int axis, const Dim& stride) const {
    return axes[axis].empty() || (axes[axis].size() == 1 && axes[axis][0].stride == stride);
  }

  std::vector<Runs> axes;
  Dim offset = 0;
};

std::optional<Dim> ExactQuotient(const Dim& a, const Dim& b) {
  Dim quotient = FloorDiv(a, b);
  return !quotient.Is(0) && quotient * b == a ? std::optional(std::move(quotient)) : std::nullopt;
}

// Nothing if a dim of `shape` cuts across a run.
std::optional<View> Reshaped(const View& view, const Dims& shape) {
  Runs runs;
  for (const Runs& axis : view.axes) {
    for (const Run& run : axis) {
      if (runs.empty() || runs.back().stride != run.stride * run.size) runs.push_back({1, 0});
      runs.back() = {runs.back().size * run.size, run.stride};
    }
  }
  View result{std::vector<Runs>(shape.size()), view.offset};
  for (size_t i = shape.size(); i-- > 0;) {
    for (Dim wanted = shape[i]; !wanted.Is(1);) {
      if (runs.empty()) return std::nullopt;
      const Run run = runs.back();
      runs.pop_back();
      const std::optional<Dim> more = ExactQuotient(wanted, run.size), left = ExactQuotient(run.size, wanted);
      if (!more && !left) return std::nullopt;
      result.axes[i].insert(result.axes[i].begin(), {more ? run.size : wanted, run.stride});
      if (!more) runs.push_back({*left, run.stride * wanted});
      wanted = more.value_or(1);
    }
  }
  return runs.empty() ? std::optional(result) : std::nullopt;
}

std::optional<View> Dense(const Dims& shape) {
  const Dim size = Product(shape);
  return Reshaped({{size.Is(1) ? Runs() : Runs{{size, 1}}}}, shape);
}

// Keeps [start, end) of a static axis, with the bounds read as a slice reads them.
bool Cut(View& view, int64_t axis, int64_t start, int64_t end) {
  axis += axis < 0 ? std::ssize(view.axes) : 0;
  if (axis < 0 || axis >= std::ssize(view.axes) || view.axes[axis].size() != 1) return false;
  Run& run = view.axes[axis][0];
  if (!run.size.is_static()) return false;
  const int64_t size = run.size.value();
  for (int64_t* bound : {&start, &end}) *bound = std::clamp<int64_t>(*bound < 0 ? *bound + size : *bound, 0, size);
  view.offset = view.offset + run.stride * start;
  run.size = end - start;
  if (run.size.Is(1)) view.axes[axis].clear();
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
    for (const int64_t axis : *perm) moved.axes.push_back(view.axes[axis]);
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

std::optional<Columns> ColumnsOf(const View& view, const Dims& heads, Value* source) {
  const Dims& shape = *source->type().shape;
  if (shape.size() < 3 || shape[0] != heads[0] || shape[1] != heads[2]) return std::nullopt;
  const Dim width = Product(std::span(shape).subspan(2)), count = heads[1] * heads[3];
  const bool fits = width.is_static() && count.is_static() && view.offset.is_static() && view.Steps(3, 1) &&
                    view.Steps(1, heads[3]) && view.Steps(2, width) && view.Steps(0, width * shape[1]) &&
                    count.value() > 0 && view.offset.value() + count.value() <= width.value();
  return fits ? std::optional(Columns{source, view.offset.value(), count.value(), width.value()}) : std::nullopt;
}

std::optional<Columns> FindColumns(Value* heads) {
  if (!heads->type().has_rank() || heads->type().rank() != 4) return std::nullopt;
  Values chain = {heads};
  while (chain.size() < kLongestChain && OnlyMoves(chain.back()->producer()))
    chain.push_back(chain.back()->producer()->operand(0));
  for (size_t source = chain.size(); source-- > 0;) {
    std::optional<View> view = Dense(*chain[source]->type().shape);
    for (size_t i = source; view && i-- > 0;) view = Through(*view, *chain[i]);
    if (const std::optional<Columns> columns =
            view ? ColumnsOf(*view, *heads->type().shape, chain[source]) : std::nullopt)
      return columns;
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

// halves_are_equal(x): whether the last axis of x holds the same numbers twice, as a rotary embedding's tables do.
bool HalvesAreEqual(const Value& value, size_t depth) {
  const Node* node = value.producer();
  if (node == nullptr || depth > kLongestChain || !value.type().has_rank() || value.type().rank() == 0) return false;
  const int64_t last = value.type().rank() - 1;
  if (node->op() == "concat") {
    return node->operands().size() == 2 && node->operand(0) == node->operand(1) &&
           Contains(Ints{-1, last}, node->attributes().Get<int64_t>("axis"));
  }
  const auto follows = [&](const Value* operand) {
    const Type& type = operand->type();
    return type.has_rank() && type.rank() > 0 && type.dim(-1) == value.type().dim(-1) &&
           HalvesAreEqual(*operand, depth + 1);
  };
  if (node->op() == "transpose") return PermOf(*node) && PermOf(*node)->back() == last && follows(node->operand(0));
  if (IsReshape(node->op())) return follows(node->operand(0));
  return IsElementwise(node->op()) && !node->attributes().Find("axis") &&
         std::ranges::all_of(node->operands(), [&](const Value* operand) {
           return !operand || (operand->data() && operand->data()->size() == 1) || follows(operand);
         });
}

}  // namespace

Callbacks HeadCallbacks() {
  const auto halves = [](const Values& values, Builder*) { return Term(HalvesAreEqual(*values[0], 0)); };
  return {{"halves_are_equal", OnTensors(1, halves)},
          {"joined_heads", OnTensors(1, JoinedHeads)},
          {"distinct_heads", OnTensors(1, DistinctHeads)}};
}

}  // namespace graphfuse
