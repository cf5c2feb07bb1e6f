#include "graphfuse/formats/quantization.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "graphfuse/ir/rewriter.h"

namespace graphfuse {

void ProtectQuantized(Graph& graph) {
  std::vector<const Value*> pending;
  graph.body().Walk([&](const Node& node) {
    if (!node.is_native()) return;
    // By name, so that the ops of quantizers that we have not met count too.
    const std::string name = absl::AsciiStrToLower(std::string(node.op()));
    if (!absl::StrContains(name, "quant") && !absl::StrContains(name, "qlinear") && !name.ends_with("integer")) return;
    for (const Value* result : node.results()) {
      for (const Use& use : result->uses()) Rewriter::Protect(*use.node, Protection::kFrozen);
    }
    if (!absl::StrContains(absl::StrReplaceAll(name, {{"dequant", ""}}), "quant")) return;
    pending.insert(pending.end(), node.operands().begin(), node.operands().end());
  });

  std::vector<bool> seen(graph.node_count());
  const auto protect = [&](Node& node) {
    if (seen[node.id()]) return;
    seen[node.id()] = true;
    Rewriter::Protect(node, Protection::kRounding);
    pending.insert(pending.end(), node.operands().begin(), node.operands().end());
    for (const Region* region : node.regions())
      pending.insert(pending.end(), region->results().begin(), region->results().end());
  };
  absl::flat_hash_set<const Value*> variables;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr) continue;
    if (Node* source = value->producer() ? value->producer() : value->region() ? value->region()->owner() : nullptr)
      protect(*source);
    if (!value->is_variable() || !variables.insert(value).second) continue;
    for (const Use& use : value->uses()) protect(*use.node);
  }
}

}  // namespace graphfuse
