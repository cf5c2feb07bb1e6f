#include "graphfuse/ops/primitive.h"
#include "graphfuse/ops/semantics.h"
#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {
namespace {

// Whether our evaluation gives the very bits that any runtime would.
bool IsExact(const Node& node) {
  const Primitive* primitive = FindPrimitive(node.op());
  if (primitive && (primitive->moves != Primitive::Moves::kNothing || node.op() == "cast")) return true;
  return std::ranges::none_of(node.results(), [](const Value* result) { return IsFloat(result->type().dtype); });
}

// Nothing if the node cannot or should not be folded.
std::optional<Tensors> ResultsOf(const Node& node, const PassContext& context) {
  if (node.results().size() == 1) {
    const Type& type = node.result()->type();
    if (const auto contents = type.StaticContents())
      return Tensors{Tensor::Of(*contents, *type.StaticShape()).To(type.dtype)};
  }
  if (!std::ranges::all_of(node.operands(), [](const Value* operand) { return !operand || operand->data(); }))
    return std::nullopt;
  const OpDef* def = context.registry.Find(node.op());
  if (def == nullptr || !CanEvaluate(*def)) return std::nullopt;
  // A weight that is stored narrow is meant to stay so. The runtime widens it when it loads the model.
  const Tensor* stored = node.op() == "cast" ? node.operand(0)->data() : nullptr;
  if (stored && stored->size() > kMaxTracked && SizeOf(node.result()->type().dtype) > SizeOf(stored->dtype()))
    return std::nullopt;
  const OpCall call = CallOf(node, *def);
  const absl::StatusOr<Types> types = InferResults(context.registry, call);
  if (!types.ok() || !FoldsWithin(call, *types, context.growth_limit)) return std::nullopt;
  // A fault, such as a division by zero, is left for the run that reaches it.
  absl::StatusOr<Tensors> results = Evaluate(context.registry, call);
  return results.ok() ? std::optional(*std::move(results)) : std::nullopt;
}

}  // namespace

absl::Status FoldConstants(PassContext& context) {
  context.graph.body().Walk([&](Node& node) {
    if (node.is_opaque() || node.results().empty() || !node.regions().empty()) return;
    std::optional<Tensors> results = ResultsOf(node, context);

    if (!results || std::ranges::any_of(node.results(), IsStored)) return;
    if (node.provenance().protection != Protection::kNone && !IsExact(node)) return;
    Edit edit(context, node, EditKind::kFolds);
    Values constants;
    for (Tensor& result : *results) constants.push_back(edit.builder().Constant(std::move(result)));
    if (const Refusal why = edit.Replace(node, constants); why && context.near_misses) {
      context.near_misses->push_back({std::string(context.pass), std::string(node.name()), 1, 1, *why});
    }
  });
  return absl::OkStatus();
}

}  // namespace graphfuse
