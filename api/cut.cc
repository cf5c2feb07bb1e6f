#include "graphfuse/api/cut.h"

#include "graphfuse/ir/rewriter.h"

namespace graphfuse {
namespace {

absl::StatusOr<std::vector<Value*>> ValuesNamed(const Graph& graph, const Strings& names) {
  StringMap<Value*> by_name;
  Strings all;
  const auto add = [&](Value* value) { by_name[all.emplace_back(value->name())] = value; };
  std::ranges::for_each(graph.inputs(), add);
  for (const Node& node : graph.body()) std::ranges::for_each(node.results(), add);
  std::vector<Value*> values;
  for (const std::string& name : names) {
    if (!by_name.contains(name)) return UnknownName("value", name, all);
    if (Contains(values, by_name[name])) return Invalid("{} is named twice", Quote(name));
    values.push_back(by_name[name]);
  }
  return values;
}

}  // namespace

absl::Status Cut(Model& model, const Strings& inputs, const Strings& outputs) {
  if (!model.envelope->CanChangeInterface()) return Invalid("a {} model cannot be cut", model.envelope->name());
  Graph& graph = *model.graph;
  Region& body = graph.body();
  Rewriter rewriter(graph);
  GF_ASSIGN_OR_RETURN(const std::vector<Value*> sources, ValuesNamed(graph, inputs));
  GF_ASSIGN_OR_RETURN(const std::vector<Value*> sinks, ValuesNamed(graph, outputs));
  if (!sinks.empty()) rewriter.SetOutputs(sinks, outputs);
  const std::vector<Value*> original(graph.inputs().begin(), graph.inputs().end());
  std::vector<Value*> arguments;
  for (Value* source : sources) {
    Type type = source->type().WithoutContents();
    if (source->producer() && type.dtype == DType::kUnknown)
      return Invalid("the type of {} is not known, so it cannot be an input", Quote(source->name()));
    for (int i = 0; type.has_rank() && i < type.rank(); ++i) {
      if (!type.dim(i).is_static() && !type.dim(i).symbol_name())
        (*type.shape)[i] = Dim::Symbol(AnonymousSymbol(source->name(), i));
    }
    rewriter.ReplaceUses(*source, *arguments.emplace_back(
                                      source->producer() ? rewriter.AddArgument(body, source->name(), type) : source));
  }
  for (Node* node = body.terminator()->previous(); node != nullptr;) {
    Node& each = *std::exchange(node, node->previous());
    const auto unused = [](const Value* result) { return result->uses().empty(); };
    if (!each.results().empty() && std::ranges::all_of(each.results(), unused)) rewriter.Erase(each);
  }
  std::ranges::copy_if(original, std::back_inserter(arguments),
                       [&](Value* input) { return !input->uses().empty() && !Contains(sources, input); });
  rewriter.SetArguments(body, std::move(arguments));
  return absl::OkStatus();
}

}  // namespace graphfuse
