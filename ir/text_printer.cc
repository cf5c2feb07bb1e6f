#include <vector>

#include "graphfuse/ir/names.h"
#include "graphfuse/ir/text.h"

namespace graphfuse {
namespace {

class Printer {
 public:
  Printer(const Graph& graph, const PrintOptions& options)
      : graph_(graph), options_(options), names_(graph.value_count()) {}

  std::string Print() {
    text_ = "graph" + Arguments(graph_.body()) + " {\n";
    for (const Value* constant : graph_.constants()) {
      if (!constant->uses().empty()) text_ += "  const " + Declaration(*constant, constant->data()) + "\n";
    }
    for (const Value* variable : graph_.variables()) {
      if (!variable->uses().empty()) text_ += "  var " + Declaration(*variable, variable->initial_data()) + "\n";
    }
    PrintBody(graph_.body(), "");
    return text_ + "\n";
  }

 private:
  const std::string& NameOf(const Value& value) {
    std::string& name = names_[value.id()];
    if (name.empty())
      name = SpellName(pool_.Fresh(!value.name().empty() ? value.name() : value.is_constant() ? "c" : "t"));
    return name;
  }

  std::string Declaration(const Value& value, const Tensor* data) {
    std::string head = NameOf(value) + ": " + value.type().ToString();
    if (data == nullptr || data->size() > options_.max_elements) return head;
    const Attribute elements = IsFloat(data->dtype()) ? Attribute(data->ToVector<double>()) : data->ToVector<int64_t>();
    return head + " = " + ToString(elements);
  }

  std::string Arguments(const Region& region) {
    const auto spell = [&](const Value* argument) { return Declaration(*argument, argument->initial_data()); };
    return "(" + Join(region.arguments(), spell) + ")";
  }

  void PrintBody(const Region& region, const std::string& indent) {
    for (const Node& node : region) PrintNode(node, indent + "  ");
    Strings results;
    for (size_t i = 0; i < region.results().size(); ++i) {
      results.push_back(NameOf(*region.results()[i]));
      if (region.owner() != nullptr) continue;
      if (const std::string name = SpellName(graph_.output_names()[i]); name != results[i]) results[i] += " as " + name;
    }
    if (!results.empty()) text_ += indent + "  return " + Join(results) + "\n";
    text_ += indent + "}";
  }

  void PrintNode(const Node& node, const std::string& indent) {
    const auto result = [&](const Value* value) {
      return options_.types ? Declaration(*value, nullptr) : NameOf(*value);
    };
    const auto operand = [&](const Value* value) { return value ? NameOf(*value) : "none"; };
    text_ += indent + Join(node.results(), result) + (node.results().empty() ? "" : " = ");
    text_ += SpellName(node.op()) + "(" + Join(node.operands(), operand) + ")";
    if (!node.attributes().empty()) text_ += " " + node.attributes().ToString();
    for (const Region* region : node.regions()) {
      text_ += " do" + (region->arguments().empty() ? "" : " " + Arguments(*region)) + " {\n";
      PrintBody(*region, indent);
    }
    if (node.is_opaque()) text_ += " opaque " + Quote(node.provenance().opaque_reason);
    if (options_.comments && node.provenance().rewrite > 0)
      text_ += fmt::format("  # {}, rewrite {}", node.provenance().pass, node.provenance().rewrite);
    text_ += "\n";
  }

  const Graph& graph_;
  const PrintOptions& options_;
  NamePool pool_;
  Strings names_;
  std::string text_;
};

}  // namespace

std::string PrintGraph(const Graph& graph, const PrintOptions& options) { return Printer(graph, options).Print(); }

}  // namespace graphfuse
