#include <set>

#include "graphfuse/formats/locate.h"
#include "graphfuse/formats/onnx/functions.h"
#include "graphfuse/ir/names.h"

namespace graphfuse::onnx {
namespace {

using Infos = google::protobuf::RepeatedPtrField<wire::ValueInfo>;

bool IsOwn(const NodeRecord& record) { return record.binding && record.binding->binding.own; }

bool NeedsFunctions(const Graph& graph, const OnnxEnvelope& envelope) {
  return std::ranges::any_of(envelope.registry.all(), [&](const OpDef& def) {
    return def.binding.own && std::ranges::any_of(graph.NodesOf(def.binding.core), [&](const Node* node) {
             return !node->is_erased() && envelope.CheckWritable(*node, /*fused=*/false);
           });
  });
}

// Imports the domains that are in use, and no longer those that only our own nodes had brought.
void UpdateImports(const OnnxEnvelope& envelope, const std::set<std::string>& used, wire::Model& model) {
  StringSet brought;
  for (const NodeRecord& record : envelope.records) {
    if (record.IsOurs()) brought.insert(record.node->domain());
  }
  for (const wire::Function& function : model.functions()) {
    for (const wire::Opset& opset : function.opsets()) brought.erase(opset.domain());
  }
  auto& opsets = *model.mutable_opsets();
  const auto is_stale = [&](const wire::Opset& each) {
    return brought.contains(each.domain()) && !used.contains(each.domain());
  };
  opsets.erase(std::remove_if(opsets.begin(), opsets.end(), is_stale), opsets.end());
  for (const std::string& domain : used) {
    if (envelope.opsets.contains(DialectOf(domain))) continue;
    wire::Opset& opset = *opsets.Add();
    opset.set_domain(domain);
    opset.set_version(1);
  }
}

class Writer {
 public:
  // `functions` is null when the graph is itself a function's body.
  Writer(const Graph& graph, const OnnxEnvelope& envelope, const WriteOptions& options, const wire::Model& model,
         Payloads& payloads, Functions* functions)
      : graph_(graph),
        envelope_(envelope),
        options_(options),
        model_(model),
        payloads_(payloads),
        functions_(functions),
        names_(graph.value_count()),
        written_(graph.value_count()) {}

  absl::Status Write(wire::Graph& top) {
    NameValues();
    return WriteGraph(graph_.body(), top);
  }

  // Of the nodes that were written.
  const std::set<std::string>& domains() const { return domains_; }

 private:
  // Names are unique in the whole model, so that a value may be seen from any subgraph.
  void NameValues() {
    for (const std::string& name : envelope_.sparse_names) pool_.Claim(name);
    for (const Value* input : graph_.inputs()) pool_.Claim(names_[input->id()] = input->name());
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      const Value& output = *graph_.outputs()[i];
      const std::string& name = graph_.output_names()[i];
      if (pool_.Claim(name) && names_[output.id()].empty() && (output.producer() || output.data()))
        names_[output.id()] = name;
    }
    for (const Value* constant : graph_.constants()) {
      if (!constant->data() && !envelope_.foreign_tensors.contains(constant)) names_[constant->id()] = constant->name();
    }
    graph_.body().Walk([&](const Node& node) {
      if (node.provenance().record < 0) return;
      for (const Value* result : node.results()) {
        if (!result->name().empty()) NameOf(*result);
      }
    });
  }

  const std::string& NameOf(const Value& value) {
    std::string& name = names_[value.id()];
    if (name.empty())
      name = pool_.Fresh(!value.name().empty() ? value.name() : value.is_constant() ? "constant" : "value");
    return name;
  }

  // Writes a constant when it is first needed, because some end up as attributes.
  const std::string& Use(const Value& value) {
    if (value.is_constant() && !written_[value.id()]) {
      written_[value.id()] = true;
      const Region* home = value.uses()[0].node->parent();
      const bool is_local =
          std::ranges::all_of(value.uses(), [&](const graphfuse::Use& use) { return use.node->parent() == home; });
      WriteInitializer(value, value.data(), is_local ? home : &graph_.body());
    }
    return NameOf(value);
  }

  void WriteInitializer(const Value& value, const Tensor* data, const Region* home) {
    const auto foreign = envelope_.foreign_tensors.find(&value);
    if (data == nullptr && foreign == envelope_.foreign_tensors.end()) return;
    wire::Tensor& tensor = AddInitializer(home);
    data ? WriteTensor(*data, payloads_, tensor) : tensor.CopyFrom(*foreign->second);
    tensor.set_name(NameOf(value));
  }

  bool ListsInitializers() const { return model_.ir_version() < kFirstIrWithDefaults; }

  wire::Tensor& AddInitializer(const Region* home) {
    return *open_graphs_.at(ListsInitializers() ? &graph_.body() : home)->add_initializers();
  }

  const std::string& WriteLiteral(const Tensor& data, std::string_view wish, const Region* home) {
    wire::Tensor& tensor = AddInitializer(home);
    WriteTensor(data, payloads_, tensor);
    tensor.set_name(pool_.Fresh(wish));
    return tensor.name();
  }

  absl::Status WriteGraph(const Region& region, wire::Graph& out) {
    const wire::Graph& source = functions_ ? *envelope_.graphs.at(&region) : wire::Graph::default_instance();
    const bool is_body = region.owner() == nullptr;
    open_graphs_[&region] = &(out = source);
    out.clear_inputs();
    out.clear_outputs();
    const Declarations declared_inputs = ByName(source.inputs()), declared_outputs = ByName(source.outputs());
    for (const Value* argument : region.arguments()) {
      wire::ValueInfo& info = Declare(declared_inputs, argument->name(), *out.mutable_inputs());
      info.set_name(NameOf(*argument));
      if (is_body) WriteType(argument->type(), /*with_symbols=*/true, info);
      WriteInitializer(*argument, argument->initial_data(), &region);
    }
    for (const Node& node : region) GF_RETURN_IF_ERROR(WriteNode(node, out));
    StringSet outputs;
    for (size_t i = 0; i < region.results().size(); ++i) {
      const Value& result = *region.results()[i];
      const std::string& declared = is_body ? graph_.output_names()[i] : source.outputs(static_cast<int>(i)).name();
      wire::ValueInfo& info = is_body ? Declare(declared_outputs, declared, *out.mutable_outputs())
                                      : *out.add_outputs() = source.outputs(static_cast<int>(i));
      // A subgraph's outputs must be distinct values of its own.
      const bool is_own = result.producer() && result.region() == &region;
      info.set_name(is_body                                       ? declared
                    : is_own && !outputs.contains(NameOf(result)) ? NameOf(result)
                                                                  : pool_.Fresh(declared));
      if (outputs.insert(info.name()).second && Use(result) != info.name()) {
        wire::Node& copy = *out.add_nodes();
        copy.set_type("Identity");
        copy.add_inputs(NameOf(result));
        copy.add_outputs(info.name());
      }
      if (is_body) WriteType(result.type(), /*with_symbols=*/!declared_outputs.contains(declared), info);
    }
    for (const Node& node : region) {
      for (const Value* result : node.results()) {
        if (!outputs.contains(names_[result->id()])) DeclareResult(*result, out);
      }
    }
    for (int i = 0; is_body && ListsInitializers() && i < out.initializers_size(); ++i)
      ListAsInput(out.initializers(i), *out.add_inputs());
    return absl::OkStatus();
  }

  using Declarations = absl::flat_hash_map<std::string_view, const wire::ValueInfo*, StringHash>;

  static Declarations ByName(const Infos& infos) {
    Declarations by_name;
    for (const wire::ValueInfo& info : infos) by_name.emplace(info.name(), &info);
    return by_name;
  }

  // Adds the input's own declaration of `name`, or an empty one.
  wire::ValueInfo& Declare(const Declarations& own, std::string_view name, Infos& infos) const {
    wire::ValueInfo& info = *infos.Add();
    for (const Declarations* declarations : {&envelope_.value_infos, &own}) {
      if (const auto found = declarations->find(name); found != declarations->end() && found->second)
        info = *found->second;
    }
    return info;
  }

  // Tools need a value's type after ops that they do not know. What the input declared stays, where it can still hold.
  void DeclareResult(const Value& value, wire::Graph& out) const {
    const std::string& name = names_[value.id()];
    const auto found = envelope_.value_infos.find(name);
    const bool was_declared = found != envelope_.value_infos.end() && found->second && name == value.name() &&
                              Compatible(ReadType(*found->second), value.type());
    if (!was_declared && (name.empty() || value.type().dtype == DType::kUnknown)) return;
    wire::ValueInfo& info = *out.add_value_infos();
    was_declared ? info.CopyFrom(*found->second) : info.set_name(name);
    WriteType(value.type(), /*with_symbols=*/true, info);
  }

  static void ListAsInput(const wire::Tensor& tensor, wire::ValueInfo& info) {
    info.set_name(tensor.name());
    wire::TensorType& type = *info.mutable_type()->mutable_tensor();
    type.set_dtype(tensor.dtype());
    wire::Shape& shape = *type.mutable_shape();
    for (const int64_t dim : tensor.dims()) shape.add_dims()->set_size(dim);
  }

  absl::Status WriteNode(const Node& node, wire::Graph& graph) {
    const NodeRecord* record = node.provenance().record < 0 ? nullptr : &envelope_.records[node.provenance().record];
    wire::Node& out = *graph.add_nodes();
    if (record && (options_.replay || !record->binding || node.is_native()) && !IsOwn(*record)) {
      GF_RETURN_IF_ERROR(Replay(node, *record, out));
    } else {
      GF_RETURN_IF_ERROR(At(fmt::format("cannot write {}", node.Describe()), Lower(node, out)));
    }
    if (!out.domain().empty()) domains_.insert(out.domain());
    if (!out.name().empty()) out.set_name(node_names_.Fresh(out.name()));
    return absl::OkStatus();
  }

  absl::Status Replay(const Node& node, const NodeRecord& record, wire::Node& out) {
    out = *record.node;
    for (int i = 0; i < out.inputs_size(); ++i) {
      const auto& [operand, ignored] = record.inputs[i];
      const Value* value = operand < 0 ? nullptr : node.operand(operand);
      out.set_inputs(i, value                ? Use(*value)
                        : ignored.has_data() ? WriteLiteral(ignored, out.inputs(i), node.parent())
                                             : "");
    }
    while (out.outputs_size() > std::ssize(node.results())) out.mutable_outputs()->RemoveLast();
    for (int i = 0; i < out.outputs_size(); ++i) {
      if (!out.outputs(i).empty()) out.set_outputs(i, NameOf(*node.result(i)));
    }
    auto region = node.regions().begin();
    for (wire::Attr& attr : *out.mutable_attrs()) {
      if (attr.has_graph()) GF_RETURN_IF_ERROR(WriteGraph(**region++, *attr.mutable_graph()));
      for (wire::Graph& graph : *attr.mutable_graphs()) GF_RETURN_IF_ERROR(WriteGraph(**region++, graph));
    }
    return absl::OkStatus();
  }

  absl::Status Lower(const Node& node, wire::Node& out) {
    GF_ASSIGN_OR_RETURN(NativeOp native, envelope_.Lower(node, /*fused=*/true));
    const OpDef& def = *native.def;
    GF_ASSIGN_OR_RETURN(*out.mutable_type(), def.binding.own ? functions_->For(node) : def.type);
    if (const std::string_view domain = DomainOf(def.name()); domain != kDialect) out.set_domain(std::string(domain));
    if (def.fused && !def.binding.own) out.set_doc(std::string(kSignature));
    for (const Value* result : node.results()) {
      // A runtime skips an optional result that has no name, but a function has to be given them all.
      const bool is_spare = result->result_index() > 0 && result->uses().empty() && node.is_native();
      out.add_outputs(is_spare ? "" : NameOf(*result));
    }
    while (out.outputs().rbegin()->empty()) out.mutable_outputs()->RemoveLast();
    out.set_name(out.outputs(0));
    if (def.type == "ConstantOfShape") {
      wire::Attr& value = *out.add_attrs();
      value.set_name("value");
      value.set_type(kTensor);
      WriteTensor(std::exchange(native.input("value"), {}).data()->Reshaped({1}), payloads_, *value.mutable_tensor());
    }
    for (const Binding::Link& link : def.binding.inputs) {
      const Argument& argument = native.input(link.name);
      if (argument.values.empty())
        out.add_inputs(argument.empty() ? "" : WriteLiteral(argument.literal, link.name, node.parent()));
      for (const Value* value : argument.values) out.add_inputs(Use(*value));
    }
    while (!out.inputs().empty() && out.inputs().rbegin()->empty()) out.mutable_inputs()->RemoveLast();
    for (const auto& [name, value] : def.Normalize(native.attributes)) WriteAttribute(name, value, *out.add_attrs());
    return absl::OkStatus();
  }

  const Graph& graph_;
  const OnnxEnvelope& envelope_;
  const WriteOptions& options_;
  const wire::Model& model_;
  Payloads& payloads_;
  Functions* functions_;
  std::set<std::string> domains_;
  NamePool pool_, node_names_;
  Strings names_;
  std::vector<bool> written_;
  absl::flat_hash_map<const Region*, wire::Graph*> open_graphs_;
};

}  // namespace

absl::Status OnnxEnvelope::Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                                 OutputFiles& files) const {
  if (FormatOf(name) != FileFormat::kOnnx) return Invalid("{}: an ONNX model is written as NAME.onnx", name.string());
  google::protobuf::Arena scratch;
  wire::Model& out = *google::protobuf::Arena::CreateMessage<wire::Model>(&scratch) = model;
  Payloads all = payloads;
  if (out.ir_version() < kFirstIrWithFunctions && NeedsFunctions(graph, *this))
    out.set_ir_version(kFirstIrWithFunctions);
  const auto write_body = [&](const Graph& body, wire::Graph& written) {
    return Writer(body, *this, options, out, all, nullptr).Write(written);
  };
  Functions functions(graph, *this, options, write_body, out);
  Writer writer(graph, *this, options, out, all, &functions);
  GF_RETURN_IF_ERROR(writer.Write(*out.mutable_graph()));
  UpdateImports(*this, writer.domains(), out);
  return WriteModelFile(out, all, options.external_data.value_or(has_external_data), name, files);
}

}  // namespace graphfuse::onnx
