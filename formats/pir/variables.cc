#include "graphfuse/formats/pir/variables.h"

namespace graphfuse::pir {

VariableAccess::VariableAccess(const Graph& graph, const ProgramEnvelope& envelope)
    : envelope_(envelope), before_(graph.node_count()), after_(graph.node_count()) {
  Count(graph.body());
}

void VariableAccess::Count(const Region& region) {
  for (const Node* node = region.first(); node != nullptr; node = node->next()) {
    before_[node->id()] = stores_;
    stores_ += node->op() == kStoreOp || node->op() == "bind_view";
    for (const Region* inner : node->regions()) Count(*inner);
    after_[node->id()] = stores_;
  }
}

bool VariableAccess::IsDirect(const Node& load) const {
  return std::ranges::all_of(load.result()->uses(), [&](const Use& use) {
    const bool hands_on = use.node->op() == kReturnOp ? use.node->parent()->owner() != nullptr
                                                      : !use.node->regions().empty() && use.node->op() != "branch";
    if (hands_on && !envelope_.sharing_loads.contains(&load)) return false;
    // A `pack` is written with the op that reads it.
    if (use.node->op() == kPackOp && !IsDirect(*use.node)) return false;
    const Node* reader = use.node->AncestorIn(load.parent());
    return (reader == use.node ? before_ : after_)[reader->id()] == before_[load.id()];
  });
}

bool VariableAccess::WorksInPlace(const Node& node, const OpRecord& record) const {
  const Node* load = record.target < 0 ? nullptr : node.operand(record.target)->producer();
  const Node& store = *node.next();
  return load != nullptr && load->op() == kLoadOp && IsDirect(*load) && store.op() == kStoreOp &&
         store.operand(0) == load->operand(0) && store.operand(1) == node.result() && node.result()->uses().size() == 1;
}

bool VariableAccess::OwnsStorage(const Node& store) {
  const Value& value = *store.operand(1);
  const Node* producer = value.producer();
  if (value.uses().size() != 1 || value.region() != store.parent() || (producer && producer->op() == kLoadOp))
    return false;
  // An argument, or a result of control flow or of an unknown op, may share another's. It serves only if it did before.
  const bool is_fresh = producer != nullptr && !producer->is_opaque() && producer->regions().empty();
  return is_fresh || value.name() == store.operand(0)->name();
}

}  // namespace graphfuse::pir
