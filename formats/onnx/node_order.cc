#include "graphfuse/formats/onnx/node_order.h"

#include "graphfuse/ir/strings.h"

namespace graphfuse::onnx {
namespace {

using Names = std::vector<std::string_view>;

void AddReads(const wire::Node& node, Names& reads);

void AddFreeNames(const wire::Graph& graph, Names& reads) {
  absl::flat_hash_set<std::string_view, StringHash> own;
  Names inner;
  for (const wire::ValueInfo& input : graph.inputs()) own.insert(input.name());
  for (const wire::Tensor& initializer : graph.initializers()) own.insert(initializer.name());
  for (const wire::ValueInfo& output : graph.outputs()) inner.push_back(output.name());
  for (const wire::Node& node : graph.nodes()) {
    own.insert(node.outputs().begin(), node.outputs().end());
    AddReads(node, inner);
  }
  std::ranges::copy_if(inner, std::back_inserter(reads), [&](std::string_view name) { return !own.contains(name); });
}

void AddReads(const wire::Node& node, Names& reads) {
  reads.insert(reads.end(), node.inputs().begin(), node.inputs().end());
  for (const wire::Attr& attr : node.attrs()) {
    if (attr.has_graph()) AddFreeNames(attr.graph(), reads);
    for (const wire::Graph& graph : attr.graphs()) AddFreeNames(graph, reads);
  }
}

}  // namespace

absl::StatusOr<std::vector<wire::Node*>> SortNodes(WireNodes& nodes) {
  absl::flat_hash_map<std::string_view, int, StringHash> writers(nodes.size());
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs()) {
      if (!name.empty() && !writers.emplace(name, i).second) return Invalid("two nodes write {}", Quote(name));
    }
  }
  enum State : uint8_t { kNew, kOpen, kPlaced };
  std::vector<State> states(nodes.size());
  std::vector<wire::Node*> sorted;
  std::vector<int> stack;
  Names reads;
  for (int root = 0; root < nodes.size(); ++root) {
    for (stack = {root}; !stack.empty();) {
      const int index = stack.back();
      if (states[index] != kNew) {
        if (std::exchange(states[index], kPlaced) == kOpen) sorted.push_back(&nodes[index]);
        stack.pop_back();
        continue;
      }
      states[index] = kOpen;
      reads.clear();
      AddReads(nodes[index], reads);
      for (const std::string_view name : reads) {
        const auto writer = writers.find(name);
        if (writer == writers.end() || states[writer->second] == kPlaced) continue;
        if (states[writer->second] == kOpen) return Invalid("the nodes form a cycle through {}", Quote(name));
        stack.push_back(writer->second);
      }
    }
  }
  return sorted;
}

}  // namespace graphfuse::onnx
