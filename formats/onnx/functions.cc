#include "graphfuse/formats/onnx/functions.h"

#include "graphfuse/ops/builder.h"

namespace graphfuse::onnx {
namespace {

// A function has no initializers.
void AddConstantNodes(const wire::Graph& graph, wire::Function& function) {
  for (const wire::Tensor& tensor : graph.initializers()) {
    wire::Node& node = *function.add_nodes();
    node.set_type("Constant");
    node.add_outputs(tensor.name());
    wire::Attr& value = *node.add_attrs();
    value.set_name("value");
    value.set_type(kTensor);
    (*value.mutable_tensor() = tensor).clear_name();
  }
}

}  // namespace

Functions::Functions(const Graph& graph, const OnnxEnvelope& envelope, const WriteOptions& options,
                     WriteBody write_body, wire::Model& model)
    : envelope_(envelope), options_(options), write_body_(std::move(write_body)), model_(model) {
  graph.body().Walk([&](const Node& node) {
    if (node.is_opaque() && node.op().starts_with(kOwnDomain))
      names_.insert(envelope.records[node.provenance().record].node->type());
  });
  auto& functions = *model.mutable_functions();
  const auto is_stale = [&](const wire::Function& each) {
    return each.domain() == kOwnDomain && !names_.contains(each.name());
  };
  functions.erase(std::remove_if(functions.begin(), functions.end(), is_stale), functions.end());
}

absl::StatusOr<std::string> Functions::For(const Node& node) {
  const auto spell = [](const Value* operand) { return operand ? operand->type().ToString() : ""; };
  std::string& name =
      by_call_[fmt::format("{}({}){}", node.op(), Join(node.operands(), spell), node.attributes().ToString())];
  if (!name.empty()) return name;
  GF_ASSIGN_OR_RETURN(wire::Function function, Make(node));
  std::string& twin = by_body_[function.SerializeAsString()];
  if (twin.empty()) {
    twin = function.name();
    for (int variant = 2; !names_.insert(twin).second; ++variant)
      twin = fmt::format("{}{}{}", node.op(), kVariantMark, variant);
    function.set_name(twin);
    *model_.add_functions() = std::move(function);
  }
  return name = twin;
}

absl::StatusOr<wire::Function> Functions::Make(const Node& node) const {
  if (!options_.standardize) return Invalid("its function needs WriteOptions::standardize, which Save sets");
  const OpDef& def = *envelope_.registry.Find(node.op());
  wire::Function function;
  Graph graph;
  Rewriter rewriter(graph);
  Values operands;
  for (const Value* operand : node.operands()) {
    const std::string& slot = def.compat.inputs[operands.size()].name;
    operands.push_back(operand ? rewriter.AddArgument(graph.body(), slot, operand->type().WithoutContents()) : nullptr);
    function.add_inputs(slot);
  }
  // The call leaves out the absent operands at its end.
  for (size_t i = operands.size(); i > 0 && !operands[i - 1]; --i) function.mutable_inputs()->RemoveLast();
  GF_ASSIGN_OR_RETURN(
      const Values results,
      Builder(rewriter, envelope_.registry, *graph.body().terminator()).Decompose(def, operands, node.attributes()));
  Strings outputs;
  for (const SlotCompat& slot : def.compat.outputs) function.add_outputs(outputs.emplace_back(slot.name));
  rewriter.SetOutputs(results, std::move(outputs));
  GF_RETURN_IF_ERROR(options_.standardize(graph));
  wire::Graph body;
  GF_RETURN_IF_ERROR(write_body_(graph, body));

  function.set_name(std::string(node.op()));
  function.set_domain(std::string(kOwnDomain));
  function.add_opsets()->set_version(envelope_.opsets.at(kDialect));
  // The body holds their values already. A runtime with a kernel of its own for the op reads them.
  for (const auto& [name, value] : node.attributes()) function.add_attribute_names(name);
  AddConstantNodes(body, function);
  function.mutable_nodes()->MergeFrom(body.nodes());
  return function;
}

}  // namespace graphfuse::onnx
