#include <map>

#include "graphfuse/formats/locate.h"
#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/formats/paddle/naming.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::paddle {
namespace {

using Slots = google::protobuf::RepeatedPtrField<wire::Slot>;

void AddSlot(Slots& slots, std::string_view name, const Strings& variables) {
  wire::Slot& slot = *slots.Add();
  slot.set_name(std::string(name));
  slot.mutable_variables()->Add(variables.begin(), variables.end());
}

class Writer {
 public:
  Writer(const Graph& graph, const ProgramEnvelope& envelope, const WriteOptions& options)
      : graph_(graph),
        envelope_(envelope),
        options_(options),
        naming_(graph, envelope),
        blocks_(envelope.program.blocks_size()) {}

  absl::StatusOr<std::string> Write() {
    for (const Value* input : graph_.inputs()) Declare(0, input->name(), input->type(), Role::kInput);
    for (const Value* value : graph_.variables()) KeepWeight(*value);
    for (const Value* value : graph_.constants()) {
      if (value->uses().empty()) KeepWeight(*value);
    }
    GF_RETURN_IF_ERROR(WriteBlock(graph_.body(), 0));
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      const Value& output = *graph_.outputs()[i];
      const std::string& name = graph_.output_names()[i];
      if (NameOf(output) == name || declared_.contains(name)) continue;
      Declare(0, name, output.type());
      WriteCopy(NameOf(output), name, 0);
    }
    // Users pass the file of weights to Paddle, which refuses an empty one.
    if (weights_.empty() && envelope_.weights.can_change()) {
      const Tensor placeholder = Tensor::Vector<float>({0});
      AddWeight(naming_.Fresh("placeholder"), {.data = placeholder}, placeholder.type());
    }
    return Assemble().SerializeAsString();
  }

  const std::map<std::string, Weight>& weights() const { return weights_; }

 private:
  enum class Role : uint8_t { kTemporary, kInput, kWeight };
  struct Declaration {
    int block;
    Type type;
    Role role;
    bool placed = false;
  };
  struct Block {
    bool is_written = false;
    std::vector<wire::Op*> ops;
    Strings names;
  };

  wire::Op& NewOp(std::vector<wire::Op*>& list) {
    return *list.emplace_back(google::protobuf::Arena::CreateMessage<wire::Op>(&arena_));
  }

  void Declare(int block, const std::string& name, const Type& type, Role role = Role::kTemporary) {
    const bool is_fixed = role != Role::kInput && envelope_.fixed_names.contains(name);
    if (!is_fixed && declared_.try_emplace(name, Declaration{block, type, role}).second)
      blocks_[block].names.push_back(name);
  }

  void AddWeight(const std::string& name, const Weight& weight, const Type& type) {
    if (weights_.try_emplace(name, weight).second) Declare(0, name, type, Role::kWeight);
  }

  bool KeepWeight(const Value& value) {
    const auto original = envelope_.weight_of.find(&value);
    if (original != envelope_.weight_of.end()) AddWeight(value.name(), *original->second, original->second->declared);
    return original != envelope_.weight_of.end();
  }

  const std::string& NameOf(const Value& value) {
    if (!value.is_constant() || KeepWeight(value)) return naming_.Of(value);
    const std::string& name = naming_.NameConstant(value);
    if (!declared_.contains(name)) WriteConstant(name, *value.data());
    return name;
  }

  void WriteConstant(const std::string& name, const Tensor& data) {
    if (envelope_.weights.can_change()) return AddWeight(name, {.data = data}, data.type());
    Declare(0, name, data.type());
    wire::Op& op = NewOp(constant_ops_);
    AddSlot(*op.mutable_outputs(), "Out", {name});
    Attributes attributes;
    const DType dtype = data.dtype();
    if (data.IsSplat() && SetFillValue(*Tensor::Within(data.storage(), data.offset(), dtype, {}), attributes)) {
      op.set_type("fill_constant");
      WriteAttribute("shape", data.shape(), schema::LONGS, *op.add_attrs());
      for (const auto& [key, value] : attributes) WriteAttribute(key, value, schema::SCALAR, *op.add_attrs());
      return;
    }
    op.set_type("assign_value");
    WriteAttribute("shape", data.shape(), schema::INTS, *op.add_attrs());
    WriteAttribute("dtype", CodeOf(dtype), schema::INT, *op.add_attrs());
    const Attribute elements = IsFloat(dtype) ? Attribute(data.ToVector<double>()) : data.ToVector<int64_t>();
    if (envelope_.VersionOf("assign_value") > 0)
      return WriteAttribute("values", elements, schema::SCALARS, *op.add_attrs());
    const char* list = IsFloat(dtype)          ? "fp32_values"
                       : dtype == DType::kI64  ? "int64_values"
                       : dtype == DType::kBool ? "bool_values"
                                               : "int32_values";
    WriteAttribute(list, elements, dtype == DType::kI64 ? schema::LONGS : schema::SCALAR, *op.add_attrs());
  }

  void WriteCopy(const std::string& from, const std::string& to, int block) {
    wire::Op& op = NewOp(blocks_[block].ops);
    op.set_type("assign");
    AddSlot(*op.mutable_inputs(), "X", {from});
    AddSlot(*op.mutable_outputs(), "Out", {to});
  }

  const std::string& DeclareResult(const Value& result, int block) {
    Declare(block, naming_.Of(result), result.type());
    return naming_.Of(result);
  }

  absl::Status WriteBlock(const Region& region, int block) {
    blocks_[block].is_written = true;
    for (const Node& node : region) {
      const OpRecord* record = envelope_.ReplayableRecordOf(node);
      if (node.op() == kLoadOp) {
        if (NameOf(*node.result()) != node.operand(0)->name())
          WriteCopy(node.operand(0)->name(), DeclareResult(*node.result(), block), block);
      } else if (node.op() == kStoreOp) {
        const Node* producer = node.operand(1)->producer();
        const bool self_assignment = producer && producer->op() == kLoadOp;
        if (NameOf(*node.operand(1)) != node.operand(0)->name() || self_assignment)
          WriteCopy(NameOf(*node.operand(1)), node.operand(0)->name(), block);
      } else if (node.op() == "bind_view") {
        NewOp(blocks_[block].ops) = *record->op;
      } else if (!node.regions().empty()) {
        GF_RETURN_IF_ERROR(WriteControlFlow(node, *record, block));
      } else if (node.op() != kPackOp) {
        GF_RETURN_IF_ERROR(WriteNode(node, record, block));
      }
    }
    return absl::OkStatus();
  }

  absl::Status WriteNode(const Node& node, const OpRecord* record, int block) {
    if (record && (options_.replay || !record->binding || record->binding->binding.read_only)) {
      Replay(node, *record, block);
      return absl::OkStatus();
    }
    absl::StatusOr<NativeOp> native = envelope_.Lower(node, /*fused=*/false);
    if (!native.ok()) native = envelope_.Lower(node, /*fused=*/true);
    if (!native.ok()) return At(fmt::format("cannot write {}", node.Describe()), native.status());
    wire::Op& op = NewOp(blocks_[block].ops);
    op.set_type(native->def->type);
    for (const auto& [slot, argument] : native->inputs) {
      Strings names;
      for (const Value* value : argument.values) names.push_back(NameOf(*value));
      AddSlot(*op.mutable_inputs(), slot, names);
    }
    for (const auto& [slot, values] : native->outputs) {
      Strings names;
      for (const Value* value : values) names.push_back(DeclareResult(*value, block));
      if (Contains(native->def->unwritten_outputs, slot)) {
        names = {VariablesIn(op.inputs(), slot.substr(0, slot.rfind("Out")))[0]};
      } else if (values.empty()) {
        Declare(block, names.emplace_back(naming_.Fresh(fmt::format("{}.{}", node.name(), slot))),
                {node.result()->type().dtype});
      }
      AddSlot(*op.mutable_outputs(), slot, names);
    }
    // Defaults are written out too, because other readers of the format do not know Paddle's.
    for (const Binding::Link& link : native->def->binding.attrs) {
      if (const Attribute* value = native->def->AttributeOf(native->attributes, link.name))
        WriteAttribute(link.name, *value, link.stored_type, *op.add_attrs());
    }
    return absl::OkStatus();
  }

  void Replay(const Node& node, const OpRecord& record, int block) {
    wire::Op& op = NewOp(blocks_[block].ops) = *record.op;
    absl::InlinedVector<std::pair<std::string_view, std::string_view>, 8> renamed;
    auto input = record.inputs.begin();
    for (int s = 0; s < op.inputs_size(); ++s) {
      auto& names = *op.mutable_inputs(s)->mutable_variables();
      for (int i = 0; i < names.size(); ++i, ++input) {
        const Value* value = input->operand < 0 ? input->ignored : node.operand(input->operand);
        if (input->item >= 0) value = value->producer()->operand(input->item);
        const bool is_gone =
            input->ignored && !declared_.contains(naming_.Of(*value)) && !envelope_.fixed_names.contains(names[i]);
        if (is_gone) names[i].clear();
        if (value == nullptr || input->ignored) continue;
        names[i] = renamed.emplace_back(record.op->inputs(s).variables(i), NameOf(*value)).second;
      }
      if (Contains(names, "")) names.Clear();
    }
    auto result = record.results.begin();
    for (wire::Slot& slot : *op.mutable_outputs()) {
      for (std::string& name : *slot.mutable_variables()) {
        const auto same_input = std::ranges::find_if(renamed, [&](const auto& pair) { return pair.first == name; });
        if (const int index = *result++; index >= 0) {
          name = DeclareResult(*node.result(index), block);
        } else if (same_input != renamed.end()) {
          name = same_input->second;
        } else if (name != kEmptyName) {
          Declare(block, name, {});
        }
      }
    }
  }

  absl::Status WriteControlFlow(const Node& node, const OpRecord& record, int block) {
    GF_RETURN_IF_ERROR(WriteBlock(*node.regions()[0], FindAttr(*record.op, "sub_block")->block()));
    wire::Op& op = NewOp(blocks_[block].ops) = *record.op;
    const auto is_gone = [&](const std::string& name) {
      return !declared_.contains(name) && !envelope_.fixed_names.contains(name);
    };
    const std::string_view list_name = op.type() == "while" ? "X" : "Input";
    wire::Slot* list = nullptr;
    for (Slots* slots : {op.mutable_inputs(), op.mutable_outputs()}) {
      for (wire::Slot& slot : *slots) {
        if (slot.name() == "Cond") slot.set_variables(0, NameOf(*node.operand(0)));
        if (slot.name() == list_name) list = &slot;
        auto& names = *slot.mutable_variables();
        names.erase(std::remove_if(names.begin(), names.end(), is_gone), names.end());
      }
    }
    // Paddle frees a variable after the last op that lists it.
    for (const Value* captured : Captures(node)) {
      const std::string& name = naming_.Of(*captured);
      if (is_gone(name) || record.captured.contains(name) || (list && Contains(list->variables(), name))) continue;
      if (list == nullptr) (list = op.add_inputs())->set_name(std::string(list_name));
      list->add_variables(name);
    }
    return absl::OkStatus();
  }

  wire::Program& Assemble() {
    wire::Program& program = *google::protobuf::Arena::CreateMessage<wire::Program>(&arena_) = envelope_.program;
    std::vector<wire::Op*> first, &body = blocks_[0].ops;
    for (const wire::Op* feed : envelope_.feeds) NewOp(first) = *feed;
    for (const wire::Op* fetch : envelope_.fetches) NewOp(body) = *fetch;
    first.insert(first.end(), constant_ops_.begin(), constant_ops_.end());
    body.insert(body.begin(), first.begin(), first.end());
    for (int index = 0; index < program.blocks_size(); ++index) {
      if (!blocks_[index].is_written) continue;
      for (wire::Op* op : blocks_[index].ops) program.mutable_blocks(index)->mutable_ops()->AddAllocated(op);
      WriteDeclarations(index, *program.mutable_blocks(index));
    }
    return program;
  }

  // The original declarations stay where they still hold, in their order.
  void WriteDeclarations(int index, wire::Block& block) {
    const auto is_outdated = [&](wire::Variable& variable) {
      const auto found = declared_.find(variable.name());
      if (found == declared_.end()) return !envelope_.fixed_names.contains(variable.name());
      Declaration& declared = found->second;
      if (declared.role == Role::kWeight && index != 0) return !variable.persistable();
      if (declared.role != Role::kInput &&
          (declared.block != index || variable.persistable() != (declared.role == Role::kWeight)))
        return true;
      // The dims of a temporary are only hints.
      if (declared.role != Role::kTemporary && declared.type.has_rank() && index == 0) {
        WriteType(declared.type, *variable.mutable_type()->mutable_dense()->mutable_tensor());
      }
      declared.placed = true;
      return false;
    };
    auto& variables = *block.mutable_variables();
    int kept = 0;
    for (int i = 0; i < variables.size(); ++i) {
      if (!is_outdated(variables[i])) variables.SwapElements(kept++, i);
    }
    variables.DeleteSubrange(kept, variables.size() - kept);
    for (const std::string& name : blocks_[index].names) {
      const Declaration& declared = declared_.at(name);
      if (declared.placed) continue;
      wire::Variable& variable = *variables.Add();
      variable.set_name(name);
      variable.set_persistable(declared.role == Role::kWeight);
      variable.mutable_type()->set_kind(kDenseTensor);
      WriteType(declared.type, *variable.mutable_type()->mutable_dense()->mutable_tensor());
    }
  }

  const Graph& graph_;
  const ProgramEnvelope& envelope_;
  const WriteOptions& options_;
  Naming naming_;
  google::protobuf::Arena arena_;
  std::vector<Block> blocks_;
  std::vector<wire::Op*> constant_ops_;
  StringMap<Declaration> declared_;
  std::map<std::string, Weight> weights_;
};

}  // namespace

absl::Status ProgramEnvelope::Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                                    OutputFiles& files) const {
  if (FormatOf(name) != FileFormat::kProgramDesc && name != path.filename()) {
    return Invalid("{}: a Paddle program is written as NAME.pdmodel or __model__", name.string());
  }
  Writer writer(graph, *this, options);
  Pieces pieces;
  GF_ASSIGN_OR_RETURN(pieces.emplace_back(), writer.Write());
  GF_RETURN_IF_ERROR(files.Write(name, pieces));
  return WriteWeights(weights, path, writer.weights(), name, files);
}

}  // namespace graphfuse::paddle
