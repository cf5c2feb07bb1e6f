#include "graphfuse/ops/elementwise.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/passes/simplify/index_maps.h"
#include "graphfuse/passes/simplify/simplify.h"

namespace graphfuse {
namespace {

// How many ops in a row are made anew for one reader.
constexpr int kMaxDepth = 8;

bool IsAlwaysTrue(const Value& comparison) {
  const std::optional<IndexMap> margin = MarginOf(comparison);
  const auto holds = [](const Dim& dim) { return dim.IsNonNegative() == Truth::kYes; };
  return margin && holds(margin->offset) && std::ranges::all_of(margin->steps, holds);
}

// A value is wide if it is a smaller one, broadcast. Its readers take the smaller one where they broadcast anyway.
class Narrowing {
 public:
  explicit Narrowing(PassContext& context) : context_(context) {}

  void Visit(Node& node) {
    const std::string_view op = node.op();
    const bool fills = op == "full" || op == "full_like";
    if ((!fills && op != "expand" && !IsElementwise(op)) || !node.result()->type().has_rank()) return;
    if (CheckTouchable(node, EditKind::kExact) || node.attributes().Find("axis")) return;
    const Value& result = *node.result();
    if (fills || (result.type().dtype == DType::kBool && IsAlwaysTrue(result))) return Mark(result, {});
    if (op == "expand") {
      if (node.operand(0)->type().has_rank()) Mark(result, NarrowOf(*node.operand(0)));
      return;
    }
    if (std::ranges::none_of(node.operands(), [&](const Value* operand) { return operand && IsWide(*operand); }))
      return;
    Narrow narrow;
    for (const Value* operand : node.operands()) {
      if (operand == nullptr) continue;
      if (!operand->type().has_rank()) return;
      const Narrow own = NarrowOf(*operand);
      const absl::StatusOr<Dims> shape = BroadcastShapes(narrow.shape, own.shape);
      if (!shape.ok()) return;
      narrow = {*shape, std::max(narrow.depth, own.depth + 1)};
    }
    if (narrow.shape != *result.type().shape) return Mark(result, narrow);
    Edit edit(context_, node, EditKind::kExact);
    if (!result.uses().empty()) edit.Replace(node, Rebuild(edit.builder(), node));
  }

 private:
  struct Narrow {
    Dims shape;
    int depth = 0;
  };

  // Other constants are left alone: a bias that happens to hold one number should stay a bias.
  static bool IsUniformMask(const Value& value) {
    const Tensor* data = value.data();
    return data && data->dtype() == DType::kBool && data->size() > 1 && data->IsSplat();
  }

  bool IsWide(const Value& value) const { return wide_.contains(&value) || IsUniformMask(value); }

  Narrow NarrowOf(const Value& value) const {
    const auto found = wide_.find(&value);
    return found != wide_.end() ? found->second : IsUniformMask(value) ? Narrow() : Narrow{*value.type().shape};
  }

  void Mark(const Value& value, Narrow narrow) {
    if (narrow.depth <= kMaxDepth && narrow.shape != *value.type().shape) wide_[&value] = std::move(narrow);
  }

  absl::StatusOr<Value*> Build(Builder& builder, Value* value) const {
    if (value == nullptr || !IsWide(*value)) return value;
    if (value->data()) return builder.Constant(Tensor::Scalar(value->data()->ToVector<int64_t>()[0]).To(DType::kBool));
    const Node& node = *value->producer();
    const DType dtype = value->type().dtype;
    if (node.op() == "expand") return Build(builder, node.operand(0));
    if (node.op() == "full") return builder.Make("reshape", {node.operand(1), builder.Vector({})});
    if (dtype == DType::kUnknown) return Unsupported("a dtype is not known");
    if (node.op() == "full_like")
      return builder.Constant(Tensor::Scalar(node.attributes().Get<double>("value")).To(dtype));
    if (dtype == DType::kBool && IsAlwaysTrue(*value)) return builder.Constant(Tensor::Scalar<int64_t>(1).To(dtype));
    return Rebuild(builder, node);
  }

  absl::StatusOr<Value*> Rebuild(Builder& builder, const Node& node) const {
    Values operands;
    for (Value* operand : node.operands()) {
      GF_ASSIGN_OR_RETURN(operands.emplace_back(), Build(builder, operand));
    }
    return builder.Make(node.op(), operands, node.attributes());
  }

  PassContext& context_;
  absl::flat_hash_map<const Value*, Narrow> wide_;
};

}  // namespace

absl::Status NarrowBroadcasts(PassContext& context) {
  Narrowing narrowing(context);
  context.graph.body().Walk([&](Node& node) { narrowing.Visit(node); });
  return absl::OkStatus();
}

}  // namespace graphfuse
