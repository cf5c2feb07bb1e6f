#include "graphfuse/ops/elementwise.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {
namespace {

constexpr size_t kMostMovedNodes = 16;

bool Is(const Node* node, std::string_view op) {
  return node && node->op() == op && !CheckTouchable(*node, EditKind::kExact);
}

// The permutation that does `first` and then `second`.
Ints Compose(const Ints& first, Ints second) {
  for (int64_t& axis : second) axis = first[axis];
  return second;
}

absl::StatusOr<Value*> Transposed(Builder& builder, Value* x, const Ints& perm) {
  if (std::ranges::is_sorted(perm)) return x;
  GF_ASSIGN_OR_RETURN(const Values result, builder.Add("transpose", {x}, {{"perm", perm}}));
  return result[0];
}

// Moves a transpose up through elementwise ops, if every path ends in a transpose that it cancels or in a constant.
class Hoist {
 public:
  Hoist(Builder& builder, Node& root, Ints perm) : builder_(builder), perm_(std::move(perm)), matched_{&root} {}

  std::span<Node* const> matched() const { return matched_; }

  // `value` as the root would transpose it. With `build` false it only checks, and returns the value itself.
  absl::StatusOr<Value*> Of(Value* value, bool build, bool is_root_operand = true) {
    const Type& type = value->type();
    if (value->data() && type.rank() <= std::ssize(perm_)) return build ? OfConstant(value) : value;
    Node* node = value->producer();
    if (!type.has_rank() || type.rank() != std::ssize(perm_) || node == nullptr) return Stop();
    if (Is(node, "transpose") && PermOf(*node)) {
      const Ints both = Compose(*PermOf(*node), perm_);
      if (!is_root_operand && !std::ranges::is_sorted(both)) return Stop();
      return build ? Transposed(builder_, node->operand(0), both) : value;
    }
    const auto is_inside = [&](const Use& use) { return Contains(matched_, use.node); };
    if (!IsElementwise(node->op()) || CheckTouchable(*node, EditKind::kExact) || node->attributes().Find("axis") ||
        node->parent() != matched_[0]->parent() || !std::ranges::all_of(value->uses(), is_inside) ||
        (!build && matched_.size() > kMostMovedNodes)) {
      return Stop();
    }
    if (!build) matched_.push_back(node);
    Values operands;
    for (Value* operand : node->operands()) {
      GF_ASSIGN_OR_RETURN(operands.emplace_back(), operand ? Of(operand, build, false) : nullptr);
    }
    GF_ASSIGN_OR_RETURN(const Values results,
                        build ? builder_.Add(node->op(), operands, node->attributes()) : Values{value});
    return results[0];
  }

 private:
  static absl::Status Stop() { return absl::CancelledError(); }

  absl::StatusOr<Value*> OfConstant(Value* constant) {
    if (constant->data()->size() == 1) return constant;
    Ints shape = constant->data()->shape();
    shape.insert(shape.begin(), perm_.size() - shape.size(), 1);
    return builder_.Constant(Permute(constant->data()->Reshaped(shape), perm_));
  }

  Builder& builder_;
  Ints perm_;
  std::vector<Node*> matched_;
};

bool MovesOnlyOnes(const Ints& perm, const Type& result) {
  Ints others;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (!result.dim(axis).Is(1)) others.push_back(perm[axis]);
  }
  return std::ranges::is_sorted(others);
}

void SimplifyTranspose(PassContext& context, Node& node) {
  const std::optional<Ints> perm = PermOf(node);
  if (!perm || node.operand(0)->is_constant() || node.result()->uses().empty()) return;
  if (Is(node.operand(0)->producer(), "reshape") && MovesOnlyOnes(*perm, node.result()->type())) {
    ReplaceByReshape(context, node);
    if (node.is_erased()) return;
  }
  Edit edit(context, node, EditKind::kExact);
  if (std::ranges::is_sorted(*perm)) {
    edit.Replace(node, node.operands());
    return;
  }
  Hoist hoist(edit.builder(), node, *perm);
  if (!hoist.Of(node.operand(0), false).ok()) return;
  if (const absl::StatusOr<Value*> result = hoist.Of(node.operand(0), true); result.ok())
    edit.Commit(std::array{Replacement{node.result(), *result}}, hoist.matched());
}

// reshape(transpose(reshape(x))), where the first reshape only merges dims and the last splits them again.
void SimplifySandwich(PassContext& context, Node& split) {
  Node* transpose = split.operand(0)->producer();
  Node* merge = Is(transpose, "transpose") && transpose->result()->uses().size() == 1
                    ? transpose->operand(0)->producer()
                    : nullptr;
  if (!Is(merge, "reshape") || !PermOf(*transpose) || !merge->operand(0)->type().has_rank() ||
      !merge->result()->type().has_rank())
    return;
  const Dims &fine = *merge->operand(0)->type().shape, &coarse = *merge->result()->type().shape;
  std::vector<Ints> groups(coarse.size());
  int64_t next = 0;
  for (size_t i = 0; i < coarse.size(); ++i) {
    Dim product = 1;
    while (next < std::ssize(fine) && (product != coarse[i] || groups[i].empty()))
      product = product * fine[groups[i].emplace_back(next++)];
    if (product != coarse[i]) return;
  }
  Ints perm;
  Dims shape;
  const Ints coarse_perm = *PermOf(*transpose);
  for (const int64_t group : coarse_perm) {
    for (const int64_t axis : groups[group]) perm.push_back(axis), shape.push_back(fine[axis]);
  }
  if (next != std::ssize(fine) || split.result()->type().shape != shape) return;
  Edit edit(context, split, EditKind::kExact);
  if (const absl::StatusOr<Value*> result = Transposed(edit.builder(), merge->operand(0), perm); result.ok())
    edit.Replace(split, std::array{*result});
}

}  // namespace

std::optional<Ints> PermOf(const Node& transpose) {
  const Type& type = transpose.result()->type();
  if (!type.has_rank()) return std::nullopt;
  Ints perm = transpose.attributes().Get<Ints>("perm", Progression(type.rank(), -1, type.rank() - 1));
  for (int64_t& axis : perm) axis += axis < 0 ? type.rank() : 0;
  return std::ranges::is_permutation(perm, Progression(type.rank(), 1)) ? std::optional(perm) : std::nullopt;
}

absl::Status SimplifyTransposes(PassContext& context) {
  for (const std::string_view op : {"reshape", "transpose"}) {
    ForEachNode(context, op, [&](Node& node) {
      if (Is(&node, op)) (op == "reshape" ? SimplifySandwich : SimplifyTranspose)(context, node);
    });
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
