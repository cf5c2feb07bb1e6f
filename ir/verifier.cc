#include "graphfuse/ir/verifier.h"

#include <vector>

namespace graphfuse {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : visible_(graph.value_count()), reads_(graph.value_count()) {}

  absl::Status Check(const Region& region) {
    const size_t outer = scope_.size();
    Define(region.arguments());
    for (const Node* node = region.first(); node != nullptr; node = node->next()) {
      if (absl::Status status = Check(*node, region); !status.ok()) return At(node->Describe(), status);
    }
    for (; scope_.size() > outer; scope_.pop_back()) {
      const Value& value = *scope_.back();
      visible_[value.id()] = false;
      if (reads_[value.id()] != value.uses().size()) return Invalid("{} has a stale use", SpellName(value.name()));
      for (const Use& use : value.uses()) {
        if (use.node->operand(use.operand) != &value) return Invalid("{} lists a wrong use", SpellName(value.name()));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Check(const Node& node, const Region& region) {
    if (node.parent() != &region || (node.next() && !node.IsBefore(*node.next()))) return Invalid("out of order");
    if ((node.op() == kReturnOp) != (&node == region.terminator())) return Invalid("a region ends with one return");
    for (const Value* operand : node.operands()) {
      if (operand == nullptr || operand->is_constant() || operand->is_variable()) continue;
      if (!visible_[operand->id()]) return Invalid("{} is used before it is defined", SpellName(operand->name()));
      ++reads_[operand->id()];
    }
    for (const Region* nested : node.regions()) GF_RETURN_IF_ERROR(Check(*nested));
    Define(node.results());
    return absl::OkStatus();
  }

  void Define(std::span<Value* const> values) {
    for (const Value* value : values) {
      visible_[value->id()] = true;
      scope_.push_back(value);
    }
  }

  std::vector<bool> visible_;
  std::vector<size_t> reads_;
  std::vector<const Value*> scope_;
};

}  // namespace

absl::Status VerifyStructure(const Graph& graph) { return Verifier(graph).Check(graph.body()); }

}  // namespace graphfuse
