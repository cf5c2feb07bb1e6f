#include <cmath>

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

// The elements of all float operands.
std::vector<double> FloatsOf(const OpCall& call) {
  std::vector<double> floats;
  for (int i = 0; i < call.size(); ++i) {
    if (call.has(i) && IsFloat(call.type(i).dtype))
      std::ranges::copy(call.data(i).ToVector<double>(), std::back_inserter(floats));
  }
  return floats;
}

// Whether Paddle's answer on these values may be another than ours, so that only Paddle can give it.
bool PaddleMayDiffer(std::string_view op, const OpCall& call, const Tensor& result) {
  const auto has_nan = [](const std::vector<double>& floats) {
    return std::ranges::any_of(floats, [](double each) { return std::isnan(each); });
  };
  // Its CPU kernels truncate where others round.
  if (op == "cast" && IsHalf(result.dtype())) return result.ToVector<double>() != call.data(0).ToVector<double>();
  if (op == "scale") return result.dtype() == DType::kBool;
  // It clips at 64 below the largest input.
  if (op == "log_softmax")
    return !std::ranges::all_of(result.ToVector<double>(), [](double each) { return each > -64; });
  // A window may lie wholly in the padding.
  if (op == "avg_pool") return true;
  // It does not clamp the bounds of a strided slice.
  if (op == "slice" && call.has(3) && call.has(4)) {
    const Ints ends = call.data(2).ToVector<int64_t>(), axes = call.data(3).ToVector<int64_t>();
    const int rank = call.data(0).rank();
    for (size_t i = 0; i < axes.size(); ++i) {
      if (ends[i] > call.data(0).shape()[(axes[i] + rank) % rank]) return true;
    }
  }
  // It takes floats within 1e-8 of each other for equal.
  if (op == "equal" || op == "not_equal") {
    std::vector<double> floats = FloatsOf(call);
    if (has_nan(floats)) return true;
    std::ranges::sort(floats);
    return std::ranges::adjacent_find(floats, [](double a, double b) { return a != b && b - a < 2e-8; }) !=
           floats.end();
  }
  // Ops that choose among their inputs may drop a NaN.
  constexpr std::string_view kChoosers[] = {
      "relu",    "clip",    "elementwise_max", "elementwise_min",   "reduce_max",  "reduce_min",
      "arg_max", "arg_min", "max_pool",        "adaptive_max_pool", "hard_sigmoid"};
  return Contains(kChoosers, op) && has_nan(FloatsOf(call));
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
  if (!results.ok() || (context.format.RunsOnPaddle() && PaddleMayDiffer(node.op(), call, results->front())))
    return std::nullopt;
  return *std::move(results);
}

// Folds all of `nodes`, or none. Gives no reason if one of them cannot be evaluated.
Refusal Fold(PassContext& context, std::span<Node* const> nodes) {
  std::vector<std::pair<Value*, Tensor>> folded;
  for (const Node* node : nodes) {
    if (node->is_opaque() || node->results().empty() || !node->regions().empty()) return "";
    const std::optional<Tensors> results = ResultsOf(*node, context);
    if (!results || std::ranges::any_of(node->results(), IsStored)) return "";
    if (node->provenance().protection != Protection::kNone && !IsExact(*node)) return "";
    for (Value* result : node->results()) {
      if (!result->uses().empty()) folded.emplace_back(result, (*results)[result->result_index()]);
    }
  }
  Edit edit(context, *nodes[0], EditKind::kFolds);
  std::vector<Replacement> replacements;
  replacements.reserve(folded.size());
  for (auto& [result, data] : folded) replacements.push_back({result, edit.builder().Constant(std::move(data))});
  return edit.Commit(replacements, nodes);
}

// A weight is freed only with its last reader, so its slices pay off together although each alone is growth.
Refusal FoldAllReaders(PassContext& context, const Value& weight) {
  constexpr size_t kMostReaders = 64;
  std::vector<Node*> readers;
  for (const Use& use : weight.uses().first(std::min(weight.uses().size(), kMostReaders))) {
    if (!Contains(readers, use.node)) readers.push_back(use.node);
  }
  return readers.size() > 1 ? Fold(context, readers) : "";
}

}  // namespace

absl::Status FoldConstants(PassContext& context) {
  std::vector<Node*> nodes;
  context.graph.body().Walk([&](Node& node) { nodes.push_back(&node); });
  absl::flat_hash_set<const Value*> tried;
  for (Node* node : nodes) {
    const Refusal why = node->is_erased() ? std::nullopt : Fold(context, {&node, 1});
    if (!why || why->empty()) continue;
    const Value* first = node->operand(0);
    if (first && first->data() && tried.insert(first).second && !FoldAllReaders(context, *first)) continue;
    if (context.near_misses)
      context.near_misses->push_back({std::string(context.pass), std::string(node->name()), 1, 1, *why});
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
