#include "graphfuse/formats/paddle/naming.h"

namespace graphfuse::paddle {

Naming::Naming(const Graph& graph, const ProgramEnvelope& envelope) : envelope_(envelope), names_(graph.value_count()) {
  const auto keep = [&](const Value* value) { pool_.Claim(names_[value->id()] = value->name()); };
  for (const std::string& name : envelope.fixed_names) pool_.Claim(name);
  std::ranges::for_each(graph.inputs(), keep);
  std::ranges::for_each(graph.variables(), keep);
  for (const Value* constant : graph.constants()) {
    if (envelope.weight_of.contains(constant)) keep(constant);
  }
  for (const Node* view : graph.NodesOf("bind_view")) viewed_.insert(view->operands().begin(), view->operands().end());

  NameLoads(graph.body());
  graph.body().Walk([&](const Node& node) {
    ClaimSpareOutputs(node);
    for (const Region* region : node.regions()) NameLoads(*region);
    if (node.op() == kStoreOp) NameStoredValue(node);
  });
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Value& output = *graph.outputs()[i];
    if (pool_.Claim(graph.output_names()[i]) && output.producer() && Of(output).empty())
      names_[output.id()] = graph.output_names()[i];
  }
  // Original nodes first, so that a new one never takes their names.
  for (const bool original : {true, false}) {
    graph.body().Walk([&](const Node& node) {
      if ((node.provenance().record >= 0) != original) return;
      for (const Value* result : node.results()) Name(*result, node.op());
    });
  }
}

void Naming::Name(const Value& value, std::string_view otherwise) {
  if (Of(value).empty()) names_[value.id()] = pool_.Fresh(value.name().empty() ? otherwise : value.name());
}

const std::string& Naming::NameConstant(const Value& constant) {
  if (Of(constant).empty()) {
    // It may become the name of a file.
    std::string wish = constant.name().empty() ? "constant" : constant.name();
    std::ranges::replace_if(
        wish, [](char c) { return !IsNamePart(c); }, '_');
    names_[constant.id()] = pool_.Fresh(wish[0] == '.' || wish[0] == '_' ? "c" + wish : wish);
  }
  return Of(constant);
}

void Naming::ClaimSpareOutputs(const Node& node) {
  const OpRecord* record = envelope_.ReplayableRecordOf(node);
  if (record == nullptr || record->results.empty()) return;
  size_t next = 0;
  for (const wire::Slot& slot : record->op->outputs()) {
    for (const std::string& name : slot.variables()) {
      if (record->results[next++] < 0) pool_.Claim(name);
    }
  }
}

void Naming::NameLoads(const Region& region) {
  // Walking backward, these are the next nodes that write each variable, any variable, and any that has a view.
  absl::flat_hash_map<const Value*, const Node*> next_store;
  const Node *next_barrier = nullptr, *next_view_store = nullptr;
  for (const Node* node = region.terminator(); node != nullptr; node = node->previous()) {
    if (!node->regions().empty() || node->op() == "bind_view") next_barrier = node;
    if (node->op() == kStoreOp)
      (viewed_.contains(node->operand(0)) ? next_view_store : next_store[node->operand(0)]) = node;
    if (node->op() != kLoadOp) continue;
    const Value* variable = node->operand(0);
    const auto in_time = [&](const Use& use) {
      return std::ranges::all_of(
          std::array{next_barrier, viewed_.contains(variable) ? next_view_store : next_store[variable]},
          [&](const Node* write) {
            return !write || use.node == write || use.node->AncestorIn(&region)->IsBefore(*write);
          });
    };
    if (std::ranges::all_of(node->result()->uses(), in_time)) names_[node->result()->id()] = variable->name();
  }
}

void Naming::NameStoredValue(const Node& store) {
  const Value &variable = *store.operand(0), &value = *store.operand(1);
  const Node* producer = store.previous();
  while (producer != nullptr && producer->op() == kStoreOp && producer->operand(1)->producer() == value.producer())
    producer = producer->previous();
  if (producer == nullptr || producer != value.producer() || producer->op() == kLoadOp || value.uses().size() != 1)
    return;
  // Few kernels can write over an operand, so only an op that did so in the input may.
  const OpRecord* record = envelope_.ReplayableRecordOf(*producer);
  for (const Value* operand : producer->operands()) {
    const Node* load = operand ? operand->producer() : nullptr;
    if (load == nullptr || load->op() != kLoadOp || !MayAlias(*load->operand(0), variable) || Of(*operand).empty())
      continue;
    const auto reads_it = [&](const wire::Slot& slot) { return Contains(slot.variables(), Of(*operand)); };
    if (record == nullptr || value.name() != variable.name() || std::ranges::none_of(record->op->inputs(), reads_it))
      return;
  }
  names_[value.id()] = variable.name();
}

}  // namespace graphfuse::paddle
