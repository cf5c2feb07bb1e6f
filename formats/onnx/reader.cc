#include "graphfuse/formats/onnx/envelope.h"
#include "graphfuse/formats/onnx/node_order.h"
#include "graphfuse/formats/onnx/onnx.h"
#include "graphfuse/ops/infer_types.h"

namespace graphfuse::onnx {
namespace {

// Functions that call each other twice over can stand for any number of nodes.
constexpr int kMostInlinedNodes = 4'000'000;

const wire::Attr* FindAttr(const google::protobuf::RepeatedPtrField<wire::Attr>& attrs, std::string_view name) {
  const auto found =
      std::find_if(attrs.begin(), attrs.end(), [&](const wire::Attr& attr) { return attr.name() == name; });
  return found == attrs.end() ? nullptr : &*found;
}

// The names that a graph or an inlined function defines.
struct Names {
  Value* Find(std::string_view name) const {
    const auto found = values.find(name);
    return found != values.end() ? found->second : outer ? outer->Find(name) : nullptr;
  }

  const Names* outer;
  int depth;
  absl::flat_hash_map<std::string_view, Value*, StringHash> values;
};

class Reader {
 public:
  Reader(OnnxEnvelope& envelope, Graph& graph, const ReadOptions& options)
      : envelope_(envelope), rewriter_(graph), options_(options) {}

  absl::Status Read(wire::Graph& graph) {
    NoteReads(graph);
    return ReadGraph(graph, rewriter_.graph().body(), nullptr);
  }

 private:
  void NoteReads(const WireNodes& nodes) {
    for (const wire::Node& node : nodes) {
      read_.insert(node.inputs().begin(), node.inputs().end());
      for (const wire::Attr& attr : node.attrs()) {
        if (attr.has_graph()) NoteReads(attr.graph());
        for (const wire::Graph& graph : attr.graphs()) NoteReads(graph);
      }
    }
  }

  void NoteReads(const wire::Graph& graph) {
    NoteReads(graph.nodes());
    for (const wire::ValueInfo& output : graph.outputs()) read_.insert(output.name());
  }

  absl::StatusOr<Value*> AddConstant(const wire::Tensor& tensor, const std::string& name) {
    GF_ASSIGN_OR_RETURN(Tensor data, At(fmt::format("tensor {}", Quote(name)), ReadTensor(tensor, envelope_.payloads)));
    if (data.has_data()) return rewriter_.AddConstant(std::move(data), name);
    const Ints dims(tensor.dims().begin(), tensor.dims().end());
    Value* constant = rewriter_.AddAbsentConstant(
        ByteSize(DType::kU8, dims).ok() ? Type::Static(DType::kUnknown, dims) : Type(), name);
    envelope_.foreign_tensors[constant] = &tensor;
    return constant;
  }

  absl::Status ReadInputs(const wire::Graph& graph, Region& region, Names& names) {
    const bool is_body = names.outer == nullptr;
    const bool has_defaults =
        is_body && envelope_.model.ir_version() >= kFirstIrWithDefaults && !options_.constant_initializers;
    absl::flat_hash_map<std::string_view, const wire::Tensor*, StringHash> initializers;
    for (const wire::Tensor& tensor : graph.initializers()) initializers[tensor.name()] = &tensor;
    for (const wire::ValueInfo& input : graph.inputs()) {
      const auto initializer = initializers.find(input.name());
      if (initializer != initializers.end() && !has_defaults) continue;
      Type type = ReadType(input);
      for (int i = 0; is_body && type.shape && i < type.rank(); ++i) {
        if (type.dim(i).is_unknown()) (*type.shape)[i] = Dim::Symbol(AnonymousSymbol(input.name(), i));
      }
      // A subgraph's declarations are only hints, but that of a loop's counter says whether it has a dim.
      if (!is_body && (!region.arguments().empty() || type.dtype != DType::kI64 || type.StaticShape() != Ints{1}))
        type.shape.reset();
      Tensor standard;
      if (initializer != initializers.end()) {
        GF_ASSIGN_OR_RETURN(standard, At(fmt::format("tensor {}", Quote(input.name())),
                                         ReadTensor(*initializer->second, envelope_.payloads)));
      }
      Value* argument = rewriter_.AddArgument(region, input.name(), std::move(type), standard);
      if (initializer != initializers.end() && !standard.has_data())
        envelope_.foreign_tensors[argument] = initializer->second;
      if (!names.values.emplace(input.name(), argument).second)
        return Invalid("two inputs are named {}", Quote(input.name()));
    }
    for (const wire::Tensor& tensor : graph.initializers()) {
      if (names.values.contains(tensor.name())) continue;
      GF_ASSIGN_OR_RETURN(names.values[tensor.name()], AddConstant(tensor, tensor.name()));
    }
    for (const wire::SparseTensor& sparse : graph.sparse_initializers()) {
      const std::string& name = envelope_.sparse_names.emplace_back(sparse.values().name());
      names.values.emplace(sparse.values().name(), rewriter_.AddAbsentConstant({}, name));
    }
    return absl::OkStatus();
  }

  absl::Status ReadGraph(wire::Graph& graph, Region& region, const Names* outer) {
    Names names{outer, outer ? outer->depth + 1 : 0};
    for (const auto* list : {&graph.outputs(), &graph.value_infos()}) {
      for (const wire::ValueInfo& info : *list) {
        // Subgraphs may use one name for different things.
        const auto [entry, is_new] = envelope_.value_infos.emplace(info.name(), &info);
        if (!is_new && outer != nullptr && entry->second &&
            entry->second->SerializeAsString() != info.SerializeAsString())
          entry->second = nullptr;
      }
    }
    GF_RETURN_IF_ERROR(ReadInputs(graph, region, names));
    GF_RETURN_IF_ERROR(ReadNodes(*graph.mutable_nodes(), region, names));
    std::vector<Value*> results;
    Strings output_names;
    for (const wire::ValueInfo& output : graph.outputs()) {
      if (results.emplace_back(names.Find(output.name())) == nullptr)
        return Invalid("nothing writes the output {}", Quote(output.name()));
      output_names.push_back(output.name());
    }
    outer ? rewriter_.SetResults(region, results) : rewriter_.SetOutputs(results, std::move(output_names));
    // The arena keeps these alive.
    graph.mutable_nodes()->UnsafeArenaExtractSubrange(0, graph.nodes_size(), nullptr);
    graph.mutable_initializers()->UnsafeArenaExtractSubrange(0, graph.initializers_size(), nullptr);
    graph.mutable_value_infos()->UnsafeArenaExtractSubrange(0, graph.value_infos_size(), nullptr);
    envelope_.graphs[&region] = &graph;
    return absl::OkStatus();
  }

  absl::Status ReadNodes(WireNodes& nodes, Region& region, Names& names) {
    if (names.depth > kMaxNesting) return Invalid("graphs or functions are nested more than {} deep", kMaxNesting);
    GF_ASSIGN_OR_RETURN(const std::vector<wire::Node*> sorted, SortNodes(nodes));
    for (wire::Node* node : sorted) {
      Values inputs;
      for (const std::string& name : node->inputs()) {
        if (inputs.emplace_back(name.empty() ? nullptr : names.Find(name)) != nullptr || name.empty()) continue;
        return Invalid("a {} node reads {}, which nothing writes", Quote(node->type()), Quote(name));
      }
      const wire::Function* function = options_.inline_functions ? FunctionOf(*node) : nullptr;
      GF_ASSIGN_OR_RETURN(Value* const constant, ConstantOf(*node));
      GF_ASSIGN_OR_RETURN(const Values results, constant   ? Values{constant}
                                                : function ? Inline(*function, *node, inputs, region, names.depth)
                                                           : ReadNode(*node, inputs, region, names));
      for (int i = 0; i < std::min<int>(node->outputs_size(), results.size()); ++i) {
        if (!node->outputs(i).empty()) names.values[node->outputs(i)] = results[i];
      }
    }
    return absl::OkStatus();
  }

  // Null unless the node is a Constant that can be an initializer.
  absl::StatusOr<Value*> ConstantOf(const wire::Node& node) {
    if (node.type() != "Constant" || DialectOf(node.domain()) != kDialect || node.attrs_size() != 1 ||
        node.outputs_size() != 1)
      return nullptr;
    if (node.attrs(0).has_tensor()) return AddConstant(node.attrs(0).tensor(), node.outputs(0));
    const absl::StatusOr<Tensor> data = TensorOf(ReadAttribute(node.attrs(0)));
    return data.ok() ? rewriter_.AddConstant(IsFloat(data->dtype()) ? data->To(DType::kF32) : *data, node.outputs(0))
                     : nullptr;
  }

  const wire::Function* FunctionOf(const wire::Node& node) const {
    if (node.domain() == kOwnDomain && envelope_.registry.Find(fmt::format("{}.{}", kOwnDomain, TypeOf(node))))
      return nullptr;
    for (const wire::Function& function : envelope_.model.functions()) {
      if (function.name() == node.type() && function.domain() == node.domain() &&
          function.overload() == node.overload())
        return &function;
    }
    return nullptr;
  }

  static void ResolveReferences(WireNodes& nodes, const wire::Function& function, const wire::Node& call) {
    for (wire::Node& node : nodes) {
      auto& attrs = *node.mutable_attrs();
      for (int i = attrs.size() - 1; i >= 0; --i) {
        if (attrs[i].has_graph()) ResolveReferences(*attrs[i].mutable_graph()->mutable_nodes(), function, call);
        if (attrs[i].reference().empty()) continue;
        const wire::Attr* given = FindAttr(call.attrs(), attrs[i].reference());
        given = given ? given : FindAttr(function.defaults(), attrs[i].reference());
        const std::string name = attrs[i].name();
        given ? (attrs[i] = *given).set_name(name) : attrs.DeleteSubrange(i, 1);
      }
    }
  }

  absl::StatusOr<Values> Inline(const wire::Function& function, const wire::Node& call, const Values& inputs,
                                Region& region, int depth) {
    inlined_ += function.nodes_size() + 1;
    if (inlined_ > kMostInlinedNodes) return Invalid("its functions stand for more than {} nodes", kMostInlinedNodes);
    for (const wire::Opset& opset : function.opsets()) {
      if (envelope_.opsets.emplace(DialectOf(opset.domain()), opset.version()).second)
        *envelope_.model.add_opsets() = opset;
    }
    wire::Function& body = *google::protobuf::Arena::CreateMessage<wire::Function>(&envelope_.arena) = function;
    ResolveReferences(*body.mutable_nodes(), function, call);
    Names names{nullptr, depth + 1};
    for (int i = 0; i < body.inputs_size(); ++i) {
      if (i < std::ssize(inputs) && inputs[i] != nullptr) {
        names.values[body.inputs(i)] = inputs[i];
        continue;
      }
      for (wire::Node& node : *body.mutable_nodes())
        std::replace(node.mutable_inputs()->begin(), node.mutable_inputs()->end(), body.inputs(i), std::string());
    }
    NoteReads(body.nodes());
    read_.insert(body.outputs().begin(), body.outputs().end());
    ++inside_functions_;
    GF_RETURN_IF_ERROR(ReadNodes(*body.mutable_nodes(), region, names));
    --inside_functions_;
    Values results;
    for (const std::string& name : body.outputs()) {
      if (results.emplace_back(names.Find(name)) == nullptr)
        return Invalid("nothing in the function {} writes {}", Quote(body.name()), Quote(name));
      const int index = static_cast<int>(results.size()) - 1;
      if (index < call.outputs_size() && results.back()->producer() && !Contains(inputs, results.back()))
        Rewriter::SetName(*results.back(), call.outputs(index));
    }
    return results;
  }

  absl::StatusOr<Values> ReadNode(wire::Node& node, const Values& inputs, Region& region, const Names& names) {
    const std::string_view dialect = DialectOf(node.domain());
    const std::string native_name = fmt::format("{}.{}", dialect, TypeOf(node));
    NodeSpec spec{.op = native_name,
                  .operands = inputs,
                  .result_count = node.outputs_size(),
                  .provenance = {.record = static_cast<int>(envelope_.records.size()),
                                 .has_no_effect = dialect == kDialect || dialect == "ai.onnx.ml"}};
    NodeRecord& record = envelope_.records.emplace_back(NodeRecord{&node});
    for (int i = 0; i < node.inputs_size(); ++i) record.inputs.push_back({i});
    // Regions follow the order of the attributes, and a branch's go then, else.
    if (node.type() == "If" && node.attrs_size() == 2 && node.attrs(0).name() == "else_branch")
      node.mutable_attrs()->SwapElements(0, 1);
    for (wire::Attr& attr : *node.mutable_attrs()) {
      if (attr.has_graph())
        GF_RETURN_IF_ERROR(ReadGraph(*attr.mutable_graph(), *spec.regions.emplace_back(rewriter_.AddRegion()), &names));
      for (wire::Graph& graph : *attr.mutable_graphs())
        GF_RETURN_IF_ERROR(ReadGraph(graph, *spec.regions.emplace_back(rewriter_.AddRegion()), &names));
      spec.attributes.Set(attr.name(), ReadAttribute(attr));
    }
    const auto opset = envelope_.opsets.find(dialect);
    if (opset == envelope_.opsets.end())
      return Invalid("a {} node is of the domain {}, which the model does not import", Quote(node.type()),
                     Quote(node.domain()));
    if (dialect == kDialect && opset->second > kNewestOpset) {
      spec.provenance.opaque_reason =
          fmt::format("opset {} is newer than {}, the last that we know", opset->second, kNewestOpset);
    } else if (!spec.regions.empty()) {
      LiftControlFlow(spec);
    } else {
      Lift(node, opset->second, record, spec, region);
    }
    const Node& added = *rewriter_.Append(region, std::move(spec));
    for (int i = 0; i < std::min<int>(node.outputs_size(), added.results().size()); ++i) {
      Rewriter::SetName(*added.result(i), node.outputs(i));
      const auto info =
          inside_functions_ > 0 ? envelope_.value_infos.end() : envelope_.value_infos.find(node.outputs(i));
      if (info != envelope_.value_infos.end() && info->second)
        rewriter_.SetType(*added.result(i), {DTypeOfCode(info->second->type().tensor().dtype())});
    }
    if (!added.regions().empty() && !added.is_opaque()) {
      const Refusal why = JudgeByDefinition(added, *envelope_.registry.Find(added.op()), Doubt::kPasses);
      if (why) return Invalid("the {} node at {}: {}", node.type(), Quote(added.name()), *why);
    }
    return Values(added.results().begin(), added.results().end());
  }

  static void LiftControlFlow(NodeSpec& spec) {
    const size_t attributes = spec.attributes.end() - spec.attributes.begin();
    const bool branches = spec.op == "onnx.If" && attributes == 2 && spec.attributes.Find("then_branch") &&
                          spec.attributes.Find("else_branch");
    const bool loops =
        spec.op == "onnx.Loop" && attributes == 1 && std::ssize(spec.regions[0]->results()) == spec.result_count + 1;
    if (branches || loops) {
      spec.op = branches ? "branch" : "loop";
      spec.attributes = {};
      return;
    }
    spec.provenance.opaque_reason = "it has no core op";
    for (const Region* region : spec.regions) {
      for (Value* argument : region->arguments()) Rewriter::ForgetShape(*argument);
    }
  }

  // An op's inputs have no names, and one version may have other inputs than the next.
  const OpDef* DefinitionAt(std::string_view op, int64_t version) const {
    const auto all = envelope_.registry.FindAll(op);
    const auto found = std::ranges::find_if(all, [&](const OpDef* def) {
      return version >= def->compat.min_version && version <= def->compat.max_version;
    });
    return found != all.end() ? *found : all.empty() ? nullptr : all[0];
  }

  void Lift(const wire::Node& node, int64_t version, NodeRecord& record, NodeSpec& spec, Region& region) {
    const OpDef* def = DefinitionAt(spec.op, version);
    if (def == nullptr) {
      spec.provenance.opaque_reason = "it has no definition";
      return;
    }
    NativeOp native{.version = version, .attributes = spec.attributes};
    for (OpView::Slot& slot : def->compat.ViewOf(spec.operands, {}, spec.attributes).inputs)
      native.inputs.push_back({slot.name, {std::move(slot.values)}});
    const std::vector<SlotCompat>& outputs = def->compat.outputs;
    for (int i = 0; i < node.outputs_size() && (outputs.empty() || !outputs.back().variadic); ++i) {
      // An output that the definition does not list may change the op's meaning by being there at all.
      const bool listed = i < std::ssize(outputs);
      if (!node.outputs(i).empty() && (!listed || read_.contains(node.outputs(i))))
        native.outputs.push_back({listed ? std::string_view(outputs[i].name) : "beyond the last", {nullptr}});
    }
    if (spec.op == "onnx.ConstantOfShape") {
      const wire::Attr* value = FindAttr(node.attrs(), "value");
      const Tensor element =
          value ? ReadTensor(value->tensor(), envelope_.payloads).value_or(Tensor()) : Tensor::Vector<float>({0});
      if (element.has_data())
        native.input("value").values = {rewriter_.AddConstant(element)}, native.attributes.Erase("value");
    }
    const Lifted lifted = node.outputs().empty()
                              ? Lifted{.refusal = "it has no output"}
                              : envelope_.BinderOf(DialectOf(node.domain())).Lift(TypeOf(node), native);
    if (lifted.binding == nullptr) {
      spec.provenance.opaque_reason = lifted.refusal;
      return;
    }
    const std::vector<Binding::Link>& links = (record.binding = lifted.binding)->binding.inputs;
    for (int i = 0; i < node.inputs_size() && !links.empty(); ++i) {
      const int last = static_cast<int>(links.size()) - 1, slot = links[std::min(i, last)].slot;
      const bool is_used = spec.operands[i] && slot >= 0 && !lifted.core.inputs[slot].empty();
      record.inputs[i] = {
          is_used ? slot + std::max(0, i - last) : -1,
          !is_used && spec.operands[i] && spec.operands[i]->data() ? *spec.operands[i]->data() : Tensor()};
    }
    const std::vector<SlotCompat>& results = lifted.core.def->compat.outputs;
    if (results.empty() || !results.back().variadic) spec.result_count = static_cast<int>(results.size());
    spec.op = lifted.core.def->name();
    spec.operands = Binder::OperandsOf(lifted.core, rewriter_, region, spec.provenance);
    spec.attributes = lifted.core.attributes;
  }

  OnnxEnvelope& envelope_;
  Rewriter rewriter_;
  const ReadOptions& options_;
  absl::flat_hash_set<std::string_view, StringHash> read_;  // By name alone, in any scope.
  int inlined_ = 0, inside_functions_ = 0;
};

}  // namespace

absl::Status ReadOnnx(Model& model, const ReadOptions& options) {
  auto envelope = std::make_unique<OnnxEnvelope>(*model.registry);
  GF_ASSIGN_OR_RETURN(envelope->has_external_data, ParseModelFile(model, envelope->model, envelope->payloads));
  for (const wire::Opset& opset : envelope->model.opsets())
    envelope->opsets[DialectOf(opset.domain())] = opset.version();
  // Before IR 3 a model imported nothing, and meant the first opset.
  if (envelope->model.ir_version() < 3) envelope->opsets.emplace(kDialect, 1);
  if (envelope->opsets.empty())
    return Invalid("{}: the model imports no opset, so it may be cut short", model.path.string());
  model.graph = std::make_unique<Graph>();
  GF_RETURN_IF_ERROR(At(model.path.native(),
                        Reader(*envelope, *model.graph, options).Read(*envelope->model.unsafe_arena_release_graph())));
  if (options.inline_functions) envelope->model.clear_functions();
  model.envelope = std::move(envelope);
  return absl::OkStatus();
}

}  // namespace graphfuse::onnx
