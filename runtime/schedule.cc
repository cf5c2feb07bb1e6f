#include "graphfuse/runtime/schedule.h"

#include "graphfuse/ops/builder.h"
#include "graphfuse/ops/semantics.h"

namespace graphfuse {
namespace {

// Enough to widen or to transpose any one weight.
constexpr int64_t kPrecomputedBytes = int64_t{1} << 30;

bool Precompute(const Node& node, const OpDef& def, const OpRegistry& registry, KnownTensors& known) {
  if (!std::ranges::all_of(node.operands(), [&](const Value* operand) { return !operand || known.contains(operand); }))
    return false;
  OpCall call = CallOf(node, def);
  std::vector<Type> operand_types(call.size());
  for (int i = 0; i < call.size(); ++i) {
    const Tensor* data = call.has(i) ? &known.at(node.operand(i)) : nullptr;
    if (data != nullptr) call.operands[i] = {&(operand_types[i] = data->type()), data};
  }
  const absl::StatusOr<Types> types = InferResults(registry, call);
  const absl::StatusOr<Tensors> results =
      types.ok() && FoldsWithin(call, *types, kPrecomputedBytes) ? Evaluate(registry, call) : absl::UnknownError("");
  for (size_t i = 0; results.ok() && i < results->size(); ++i) known[node.result(i)] = (*results)[i];
  return results.ok();
}

bool RunsInSegment(const Node& node, const OpRegistry& registry) {
  return CanEvaluate(*registry.Find(node.op())) && node.op() != "choose";
}

// Exporters write back the variables that a loop only reads.
bool KeepsItsContents(const Value& variable, const Region& region) {
  return std::ranges::all_of(variable.uses(), [&](const Use& use) {
    if (use.node->op() != kStoreOp) return use.node->op() == kLoadOp;
    if (use.node->AncestorIn(&region) == nullptr) return true;
    const Node* source = use.node->operand(1)->producer();
    while (source != nullptr && source->op() == "identity") source = source->operand(0)->producer();
    return source != nullptr && source->op() == kLoadOp && source->operand(0) == &variable &&
           source->parent() == &region;
  });
}

// The nodes of a loop's body that need only what the loop does not change.
absl::flat_hash_set<const Node*> InvariantsOf(const Region& region, const OpRegistry& registry) {
  absl::flat_hash_set<const Node*> invariants;
  if (region.owner() == nullptr || (region.owner()->op() != "loop" && region.owner()->op() != "while"))
    return invariants;
  const auto is_invariant = [&](const Value* value) {
    return !value || value->is_constant() || value->region() != &region || invariants.contains(value->producer());
  };
  for (const Node& node : region) {
    if (node.op() == kLoadOp ? KeepsItsContents(*node.operand(0), region)
                             : RunsInSegment(node, registry) && std::ranges::all_of(node.operands(), is_invariant)) {
      invariants.insert(&node);
    }
  }
  return invariants;
}

void FindBoundary(Segment& segment, const OpRegistry& registry, const KnownTensors& known) {
  const absl::flat_hash_set<const Node*> members(segment.nodes.begin(), segment.nodes.end());
  absl::flat_hash_set<const Value*> seen;
  for (const Node* node : segment.nodes) {
    for (const Value* operand : node->operands()) {
      if (operand && !known.contains(operand) && !members.contains(operand->producer()) && seen.insert(operand).second)
        segment.inputs.push_back(operand);
    }
    for (const Value* result : node->results()) {
      if (std::ranges::any_of(result->uses(), [&](const Use& use) { return !members.contains(use.node); }))
        segment.outputs.push_back(result);
    }
  }
  for (auto each = segment.nodes.rbegin(); each != segment.nodes.rend(); ++each) {
    const Node& node = **each;
    for (const int index : registry.Find(node.op())->size_inputs) segment.sizing.insert(node.operand(index));
    const auto sizes = [&](const Value* result) { return segment.sizing.contains(result); };
    if (node.op() != "shape_of" && std::ranges::any_of(node.results(), sizes))
      segment.sizing.insert(node.operands().begin(), node.operands().end());
  }
}

}  // namespace

std::vector<RunStage> Schedule(const Region& region, const OpRegistry& registry, KnownTensors& known) {
  std::vector<RunStage> stages;
  // The results of the last segment, each with whether it follows from shapes alone.
  absl::flat_hash_map<const Value*, bool> early;
  const absl::flat_hash_set<const Node*> invariants = InvariantsOf(region, registry);
  std::vector<const Node*> nodes;
  for (const Node& node : region) nodes.push_back(&node);
  std::ranges::stable_partition(nodes, [&](const Node* node) { return invariants.contains(node); });
  for (const Node* each : nodes) {
    const Node& node = *each;
    const OpDef& def = *registry.Find(node.op());
    if (!RunsInSegment(node, registry)) {
      stages.push_back({.node = &node, .is_invariant = invariants.contains(&node)});
      continue;
    }
    if (Precompute(node, def, registry, known)) continue;
    const auto is_late = [&](int index) {
      return early.contains(node.operand(index)) && !early.at(node.operand(index));
    };
    if (stages.empty() || stages.back().node != nullptr || stages.back().is_invariant != invariants.contains(&node) ||
        std::ranges::any_of(def.size_inputs, is_late)) {
      stages.push_back({.is_invariant = invariants.contains(&node)});
      early.clear();
    }
    stages.back().segment.nodes.push_back(&node);
    const auto is_early = [&](const Value* operand) {
      return !operand || known.contains(operand) || (early.contains(operand) && early.at(operand));
    };
    const bool from_shapes = node.op() == "shape_of" || std::ranges::all_of(node.operands(), is_early);
    for (const Value* result : node.results()) early[result] = from_shapes;
  }
  for (RunStage& stage : stages) FindBoundary(stage.segment, registry, known);
  return stages;
}

}  // namespace graphfuse
