#include "graphfuse/ir/graph.h"

#include "graphfuse/ir/rewriter.h"

namespace graphfuse {

Region* Value::region() const { return producer_ ? producer_->parent() : region_; }

Node* Node::AncestorIn(const Region* region) {
  Node* node = this;
  while (node != nullptr && node->parent_ != region) node = node->parent_ ? node->parent_->owner() : nullptr;
  return node;
}

std::string_view Node::name() const {
  for (const Value* result : results_) {
    if (!result->name().empty()) return result->name();
  }
  return op_;
}

std::string Node::Describe() const {
  return name() == op_ ? SpellName(op_) : fmt::format("{} at {}", SpellName(op_), SpellName(name()));
}

void Region::Walk(absl::FunctionRef<void(Node&)> visit) const {
  for (Node& node : *this) {
    visit(node);
    if (node.is_erased()) continue;
    for (const Region* region : node.regions()) region->Walk(visit);
  }
}

Graph::Graph() { body_ = Rewriter(*this).AddRegion(); }

std::span<Node* const> Graph::NodesOf(std::string_view op) const {
  const auto found = by_op_.find(op);
  if (found == by_op_.end()) return {};
  return found->second->nodes;
}

std::vector<Value*> Captures(const Node& node) {
  std::vector<Value*> captures;
  absl::flat_hash_set<const Value*> seen;
  const auto visit = [&](const Node& inner) {
    for (Value* operand : inner.operands()) {
      if (operand == nullptr || !seen.insert(operand).second) continue;
      Node* owner = operand->region() ? operand->region()->owner() : nullptr;
      if (owner == nullptr || owner->AncestorIn(node.parent()) != &node) captures.push_back(operand);
    }
  };
  for (const Region* region : node.regions()) {
    region->Walk([&](const Node& inner) {
      visit(inner);
      for (const Region* nested : inner.regions()) visit(*nested->terminator());
    });
    visit(*region->terminator());
  }
  return captures;
}

}  // namespace graphfuse
