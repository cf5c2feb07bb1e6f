#include "graphfuse/passes/finish/finish.h"
#include "graphfuse/passes/fuse/fuse.h"

namespace graphfuse {
namespace {

constexpr size_t kFewestSiblings = 3, kMostSiblings = 64;

bool IsPlainFc(const Node* node) {
  const auto is_weight = [](const Value* value) { return value == nullptr || value->data(); };
  return node && node->op() == "fc" && is_weight(node->operand(1)) && is_weight(node->operand(2)) &&
         !node->operand(3) && !node->attributes().Find("padding_weights") && !CheckTouchable(*node, EditKind::kRounds);
}

bool AreSiblings(const Node* a, const Node* b) {
  return IsPlainFc(a) && IsPlainFc(b) && a->operand(0) == b->operand(0) && a->attributes() == b->attributes() &&
         a->parent() == b->parent();
}

int64_t ColumnAxisOf(const Node& fc) { return fc.attributes().Get<bool>("transpose_w") ? 0 : 1; }
int64_t WidthOf(const Node& fc) { return fc.operand(1)->data()->shape()[ColumnAxisOf(fc)]; }

// One fc whose columns are those of all the siblings, in their order.
absl::StatusOr<Value*> Merge(Builder& builder, std::span<Node* const> siblings) {
  const Node& first = *siblings[0];
  Values weights, biases;
  for (const Node* fc : siblings) {
    weights.push_back(fc->operand(1));
    const Tensor& w = *fc->operand(1)->data();
    if (fc->operand(2) && fc->operand(2)->data()->size() != WidthOf(*fc)) return Unsupported("a bias is broadcast");
    biases.push_back(builder.Constant(fc->operand(2) ? fc->operand(2)->data()->Reshaped({WidthOf(*fc)})
                                                     : Tensor::Vector(Floats(WidthOf(*fc))).To(w.dtype())));
  }
  const bool has_bias = std::ranges::any_of(siblings, [](const Node* fc) { return fc->operand(2) != nullptr; });
  GF_ASSIGN_OR_RETURN(Value* const w, builder.Make("concat", weights, {{"axis", ColumnAxisOf(first)}}));
  GF_ASSIGN_OR_RETURN(Value* const bias, has_bias ? builder.Make("concat", biases) : nullptr);
  return builder.Make("fc", {first.operand(0), w, bias}, first.attributes());
}

// merged_fc(a, b, ...): the results of sibling fc ops side by side, from one fc. In a guard, whether they are siblings.
absl::StatusOr<Term> MergedFc(std::span<const Term> arguments, Builder* builder) {
  std::vector<Node*> siblings;
  for (const Term& argument : arguments) {
    Node* fc = ProducerIf(argument.value(), "fc");
    if (Contains(siblings, fc) || !AreSiblings(siblings.empty() ? fc : siblings[0], fc)) return false;
    siblings.push_back(fc);
  }
  if (builder == nullptr || siblings.empty()) return !siblings.empty();
  return Merge(*builder, siblings);
}

void MergeAndSplit(PassContext& context, Node& first) {
  std::vector<Node*> siblings;
  for (const Use& use : first.operand(0)->uses()) {
    if (use.operand == 0 && AreSiblings(&first, use.node) && use.node->operand(1)->uses().size() == 1)
      siblings.push_back(use.node);
  }
  if (siblings.size() < kFewestSiblings || !first.result()->type().has_rank()) return;
  std::ranges::sort(siblings, [](const Node* a, const Node* b) { return a->IsBefore(*b); });
  Edit edit(context, *siblings[0], EditKind::kRounds);
  const absl::StatusOr<Value*> merged = Merge(edit.builder(), siblings);
  if (!merged.ok()) return;
  Ints widths;
  for (const Node* fc : siblings) widths.push_back(WidthOf(*fc));
  const absl::StatusOr<Values> parts =
      edit.builder().Add("split", {*merged, edit.builder().Vector(widths)},
                         {{"axis", int64_t{first.result()->type().rank() - 1}}}, static_cast<int>(widths.size()));
  if (!parts.ok()) return;
  std::vector<Replacement> replacements;
  replacements.reserve(siblings.size());
  for (size_t i = 0; i < siblings.size(); ++i) replacements.push_back({siblings[i]->result(), (*parts)[i]});
  edit.Commit(replacements, siblings);
}

}  // namespace

absl::Status MergeSiblingFcs(PassContext& context) {
  ForEachNode(context, "fc", [&](Node& node) {
    if (node.operand(0)->uses().size() <= kMostSiblings) MergeAndSplit(context, node);
  });
  return absl::OkStatus();
}

Callbacks SiblingCallbacks() { return {{"merged_fc", MergedFc}}; }

}  // namespace graphfuse
