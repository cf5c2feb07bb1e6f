#include <set>

#include "graphfuse/ops/elementwise.h"
#include "graphfuse/passes/fuse/fuse.h"
#include "graphfuse/passes/simplify/simplify.h"

namespace graphfuse {
namespace {

constexpr int kWhole = -1;

// The row that a gather or a slice takes.
struct Row {
  int axis;
  int64_t index;
  bool is_dropped;  // The axis leaves the shape.
};

std::optional<Row> RowOf(const Node& node) {
  const Type &whole = node.operand(0)->type(), &part = node.result()->type();
  const auto number = [&](int i) {
    const std::optional<Ints> all = node.operand(i) ? node.operand(i)->type().StaticContents() : std::nullopt;
    return all && all->size() == 1 ? std::optional(all->front()) : std::nullopt;
  };
  const bool is_slice = node.op() == "slice";
  const std::optional<int64_t> index = number(1), end = number(2),
                               axis = is_slice ? number(3) : node.attributes().Get<int64_t>("axis");
  if (!index || !axis || !whole.has_rank() || !part.has_rank() || part.rank() > whole.rank()) return std::nullopt;
  if (*index > INT32_MAX || (is_slice && (!end || (*index == -1 ? *end < INT32_MAX : *end != *index + 1) ||
                                          (node.operand(4) && number(4) != 1))))
    return std::nullopt;
  if (whole.dim(*axis).Is(1)) return std::nullopt;
  return Row{static_cast<int>(*axis < 0 ? *axis + whole.rank() : *axis), *index, part.rank() < whole.rank()};
}

// The ops that work on each row of the last axis alone, with the operands that have such rows.
struct RowWise {
  std::string_view name;
  std::array<int, 2> operands;
};
constexpr RowWise kRowWise[] = {{"fc", {0, 3}},
                                {"fused_fc_elementwise_layernorm", {0, 3}},
                                {"rms_norm", {0, 0}},
                                {"gated_activation", {0, 0}},
                                {"skip_rms_norm", {0, 1}},
                                {"skip_layer_norm", {0, 1}}};

bool IsCostly(const Node& node) {
  return Contains(std::array{"matmul", "fc", "fused_fc_elementwise_layernorm", "sdpa", "multihead_attention"},
                  node.op());
}

class Hoist {
 public:
  Hoist(PassContext& context, Node& root, Row row) : context_(context), root_(root), row_(row) {}

  void Run() {
    Want(root_.operand(0), row_.axis);
    while (!pending_.empty()) Consider(*pending_.extract(std::prev(pending_.end())).value());
    if (std::ranges::none_of(steps_, [](const Step& step) { return IsCostly(*step.node); })) return;
    Edit edit(context_, root_, EditKind::kRounds);
    const absl::StatusOr<Value*> result = Build(edit.builder());
    std::vector<Node*> matched = {&root_};
    for (const Step& step : steps_) matched.push_back(step.node);
    if (result.ok()) edit.Commit(std::array{Replacement{root_.result(), *result}}, matched);
  }

 private:
  using Axes = absl::InlinedVector<int, 6>;  // For each operand, or kWhole.
  using Part = std::pair<const Value*, int>;

  struct Step {
    Node* node;
    int axis;
    Axes operand_axes;
  };
  struct Earlier {
    bool operator()(const Node* a, const Node* b) const { return a->IsBefore(*b); }
  };
  struct Demand {
    int axis = 0;
    size_t readers = 0;
  };

  void Want(Value* value, int axis) {
    Demand& demand = demands_.try_emplace(value, Demand{axis}).first->second;
    demand.readers += demand.axis == axis ? 1 : 0;
    if (value->producer() && value->region() == root_.parent()) pending_.insert(value->producer());
  }

  // Takes the node in if all its readers want just the row.
  void Consider(Node& node) {
    std::optional<int> axis;
    for (const Value* result : node.results()) {
      if (result->uses().empty()) continue;
      const Demand demand = demands_[result];
      if (demand.readers != result->uses().size() || axis.value_or(demand.axis) != demand.axis) return;
      axis = demand.axis;
    }
    if (!axis || !node.result()->type().has_rank() || CheckTouchable(node, EditKind::kRounds)) return;
    Axes axes(node.operands().size(), kWhole);
    if (!FindOperandAxes(node, *axis, axes)) return;
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] != kWhole) Want(node.operand(i), axes[i]);
    }
    steps_.push_back({&node, *axis, std::move(axes)});
  }

  // For an operand whose axis `from_end` broadcasts against `rows`.
  bool Align(const Node& node, int index, int from_end, const Dim& rows, Axes& axes) const {
    if (node.operand(index) == nullptr) return true;
    const Type& type = node.operand(index)->type();
    if (!type.has_rank()) return false;
    if (type.rank() < -from_end || type.dim(from_end).Is(1)) return true;
    axes[index] = type.rank() + from_end;
    // A dim that may be 1 has the first and the last row all the same.
    return type.dim(from_end) == rows || row_.index == 0 || row_.index == -1;
  }

  bool FindOperandAxes(const Node& node, int axis, Axes& axes) const {
    const Type& result = node.result()->type();
    const std::string_view op = node.op();
    const Attributes& attributes = node.attributes();
    const int rank = result.rank(), from_end = axis - rank;
    const auto align = [&](int index) { return Align(node, index, from_end, result.dim(axis), axes); };
    const auto resolve = [&](int64_t each) { return each < 0 ? each + rank : each; };
    if (IsElementwise(op)) {
      for (int i = 0; i < std::ssize(axes); ++i) {
        if (!align(i)) return false;
      }
      return !attributes.Find("axis");
    }
    if (axes.empty() || !node.operand(0) || !node.operand(0)->type().has_rank()) return false;
    const Type& x = node.operand(0)->type();
    if (op == "transpose") {
      const std::optional<Ints> perm = PermOf(node);
      if (perm) axes[0] = static_cast<int>((*perm)[axis]);
      return perm.has_value();
    }
    if (op == "reshape") {
      axes[0] = axis;
      return x.rank() > axis && std::equal(x.shape->begin(), x.shape->begin() + axis + 1, result.shape->begin()) &&
             DimsAfter(result, axis);
    }
    if (x.rank() != rank || from_end == -1) return false;
    if (op == "layer_norm") return axis < resolve(attributes.Get<int64_t>("begin_norm_axis", -1)) && align(0);
    if (op == "softmax") return axis < resolve(attributes.Get<int64_t>("axis", -1)) && align(0);
    if (op == "matmul") {
      const Type& y = node.operand(1)->type();
      return from_end == -2 && !attributes.Find("transpose_x") && y.has_rank() && y.rank() >= 2 && align(0);
    }
    if (op == "sdpa" || op == "multihead_attention")
      return from_end == -2 && node.operand(1) && !attributes.Find("causal") && align(0) && align(3);
    const std::span<const RowWise> table(kRowWise);
    const RowWise* row_wise = FindNamed(table, op);
    const int64_t row_dims = attributes.Get<int64_t>(op == "fc" ? "in_num_col_dims" : "x_num_col_dims", 1);
    return row_wise && (!IsCostly(node) || row_dims == rank - 1) && std::ranges::all_of(row_wise->operands, align);
  }

  // If they are static, and none is the 0 that a reshape would take for a copy.
  static std::optional<Ints> DimsAfter(const Type& type, int axis) {
    std::optional<Ints> dims = AsInts(std::span(*type.shape).subspan(axis + 1));
    return dims && !Contains(*dims, 0) ? dims : std::nullopt;
  }

  // The row of a value, with its axis kept.
  absl::StatusOr<Value*> RowIn(Builder& builder, Value* value, int axis) {
    Value*& row = rows_[{value, axis}];
    if (row != nullptr) return row;
    if (root_.op() == "gather") {
      GF_ASSIGN_OR_RETURN(row,
                          builder.Make("gather", {value, builder.Vector({row_.index})}, {{"axis", int64_t{axis}}}));
      return row;
    }
    // Dropping the axis is what proves that it has one row.
    GF_ASSIGN_OR_RETURN(row, builder.Make("slice", {value, root_.operand(1), root_.operand(2), builder.Vector({axis})},
                                          {{"dropped", row_.is_dropped ? Ints{axis} : Ints()}}));
    if (row_.is_dropped) {
      GF_ASSIGN_OR_RETURN(row, builder.Make("unsqueeze", {row, builder.Vector({axis})}));
    }
    return row;
  }

  absl::StatusOr<Value*> Build(Builder& builder) {
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const Node& node = *step->node;
      Values operands(node.operands().begin(), node.operands().end());
      for (size_t i = 0; i < operands.size(); ++i) {
        if (step->operand_axes[i] == kWhole) continue;
        GF_ASSIGN_OR_RETURN(operands[i], RowIn(builder, operands[i], step->operand_axes[i]));
      }
      Attributes attributes = node.attributes();
      if (node.op() == "reshape") {
        Ints shape = *DimsAfter(node.result()->type(), step->axis);
        shape.insert(shape.begin(), step->axis + 1, 0);
        operands[1] = builder.Vector(shape);
        attributes = {};
      }
      GF_ASSIGN_OR_RETURN(const Values results, builder.Add(node.op(), operands, attributes));
      for (const Value* result : node.results()) {
        Value* row = rows_[{result, step->axis}] = results[result->result_index()];
        const bool takes_roots_name = result == root_.operand(0) && !row_.is_dropped;
        if (!takes_roots_name) Rewriter::SetName(*row, result->name() + ".row");
      }
    }
    Value* row = rows_[{root_.operand(0), row_.axis}];
    return row_.is_dropped ? builder.Make("squeeze", {row, builder.Vector({row_.axis})}) : row;
  }

  PassContext& context_;
  Node& root_;
  Row row_;
  std::set<Node*, Earlier> pending_;
  absl::flat_hash_map<const Value*, Demand> demands_;
  std::vector<Step> steps_;  // The last node first.
  absl::flat_hash_map<Part, Value*> rows_;
};

}  // namespace

absl::Status SkipUnreadRows(PassContext& context) {
  for (const std::string_view op : {"gather", "slice"}) {
    ForEachNode(context, op, [&](Node& node) {
      if (node.operand(0)->uses().size() != 1 || node.result()->uses().empty()) return;
      if (const std::optional<Row> row = RowOf(node)) Hoist(context, node, *row).Run();
    });
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
