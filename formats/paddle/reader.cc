#include <limits>

#include "graphfuse/formats/paddle/program.h"
#include "graphfuse/formats/paddle/symbols.h"

namespace graphfuse::paddle {
namespace {

// From this release on, no dims at all mean a 0-D tensor. Before, they meant that no shape was recorded.
constexpr int64_t kFirstVersionWithScalars = 2'005'000;

class Reader {
 public:
  Reader(ProgramEnvelope& envelope, Graph& graph) : envelope_(envelope), rewriter_(graph, /*makes_symbols=*/false) {}

  absl::Status Read() {
    GF_RETURN_IF_ERROR(symbols_.Scan(envelope_));
    for (Symbol& symbol : symbols_.all()) Declare(symbol);
    for (const wire::Op& op : envelope_.program.blocks(0).ops()) {
      if (op.type() == "feed" || op.type() == "fetch")
        (op.type() == "feed" ? envelope_.feeds : envelope_.fetches).push_back(&op);
    }
    if (envelope_.fetches.empty()) return Invalid("the program fetches nothing, so it was not saved for inference");
    GF_ASSIGN_OR_RETURN(const std::vector<Symbol*> inputs, ByColumn(envelope_.feeds));
    GF_ASSIGN_OR_RETURN(const std::vector<Symbol*> fetched, ByColumn(envelope_.fetches));
    Region& body = rewriter_.graph().body();
    for (Symbol* input : inputs)
      Define(*input, rewriter_.AddArgument(body, input->declaration->name(), InputType(*input)), body);
    GF_RETURN_IF_ERROR(ReadBlock(0, body));
    std::vector<Value*> outputs;
    Strings names;
    for (Symbol* output : fetched) {
      names.push_back(output->declaration->name());
      GF_ASSIGN_OR_RETURN(outputs.emplace_back(), ValueOf(*output, "fetch", body));
    }
    rewriter_.SetOutputs(outputs, std::move(names));
    // The arena keeps the ops for their records. The program keeps the rest, so that the writer copies no op twice.
    for (int block = 0; block < envelope_.program.blocks_size(); ++block) {
      auto& ops = *envelope_.program.mutable_blocks(block)->mutable_ops();
      if (symbols_.IsRead(block)) ops.UnsafeArenaExtractSubrange(0, ops.size(), nullptr);
    }
    return absl::OkStatus();
  }

 private:
  void Declare(Symbol& symbol) {
    const std::string& name = symbol.declaration->name();
    const auto stored = symbol.block == 0 ? envelope_.weights.by_name.find(name) : envelope_.weights.by_name.end();
    const Weight* weight = stored == envelope_.weights.by_name.end() ? nullptr : &stored->second;
    symbol.has_lod = symbol.declaration->type().dense().lod_level() > 0;
    symbol.is_pinned |=
        weight ? weight->record.has_data() && !weight->data.has_data() : symbol.declaration->persistable();
    if (symbol.is_pinned) {
      symbol.value =
          rewriter_.AddVariable(name, weight ? weight->declared : Type{DeclaredType(*symbol.declaration).dtype},
                                weight != nullptr, weight ? weight->data : Tensor());
    } else if (weight != nullptr) {
      symbol.value = weight->data.has_data() ? rewriter_.AddConstant(weight->data, name)
                                             : rewriter_.AddAbsentConstant(weight->declared, name);
    }
    if (weight != nullptr) envelope_.weight_of[symbol.value] = weight;
    const bool unused = !symbol.is_mentioned || (symbol.writes == 0 && !symbol.is_read);
    if (symbol.is_pinned || (weight ? !envelope_.weights.can_change() : unused || !symbols_.IsRead(symbol.block))) {
      envelope_.fixed_names.insert(name);
    }
  }

  absl::StatusOr<std::vector<Symbol*>> ByColumn(std::vector<const wire::Op*> ops) const {
    const auto column = [](const wire::Op* op) { return FindAttr(*op, "col") ? FindAttr(*op, "col")->i32() : 0; };
    std::ranges::stable_sort(ops, {}, column);
    std::vector<Symbol*> found;
    for (const wire::Op* op : ops) {
      const auto& names = op->type() == "feed" ? VariablesIn(op->outputs(), "Out") : VariablesIn(op->inputs(), "X");
      if (names.size() != 1 || !found.emplace_back(symbols_.Find(0, names[0])))
        return Invalid("a {} op does not name one variable", op->type());
    }
    return found;
  }

  Type InputType(const Symbol& input) const {
    Type type = DeclaredType(*input.declaration);
    if (type.shape && type.shape->empty() && envelope_.program.version().value() < kFirstVersionWithScalars)
      type.shape.reset();
    for (int i = 0; type.shape && i < type.rank(); ++i) {
      if (type.dim(i).is_unknown()) (*type.shape)[i] = Dim::Symbol(AnonymousSymbol(input.declaration->name(), i));
    }
    return type;
  }

  absl::StatusOr<Value*> ValueOf(Symbol& symbol, const std::string& reader, Region& region) {
    const std::string& name = symbol.declaration->name();
    if (symbol.value == nullptr) {
      return Invalid("op {} reads {} before it is written: the ops are out of order, or form a cycle", Quote(reader),
                     Quote(name));
    }
    if (!symbol.is_pinned) return symbol.value;
    if (std::exchange(symbol.epoch, epoch_) != epoch_) {
      symbol.loaded = rewriter_.Append(region, {kLoadOp, {symbol.value}})->result();
      Rewriter::SetName(*symbol.loaded, name);
      rewriter_.SetType(*symbol.loaded, {symbol.value->type().dtype});
    }
    return symbol.loaded;
  }

  void Define(Symbol& symbol, Value* value, Region& region) {
    if (!symbol.is_pinned) {
      symbol.value = value;
      return;
    }
    rewriter_.Append(region, {kStoreOp, {symbol.value, value}, {}, 0});
    ++epoch_;
  }

  absl::Status ReadBlock(int block, Region& region) {
    ++epoch_;
    for (const wire::Op& op : envelope_.program.blocks(block).ops()) {
      if (block == 0 && (op.type() == "feed" || op.type() == "fetch")) continue;
      envelope_.op_types.insert(op.type());
      const Provenance provenance{.record = static_cast<int>(envelope_.records.size())};
      OpRecord& record = envelope_.records.emplace_back(OpRecord{&op});
      if (RegionBlockOf(op) >= 0) {
        GF_RETURN_IF_ERROR(ReadControlFlow(record, provenance, block, region));
      } else if (!ReadViewOfVariable(record, provenance, block, region)) {
        GF_RETURN_IF_ERROR(ReadOp(record, provenance, block, region));
      }
    }
    ++epoch_;
    return absl::OkStatus();
  }

  absl::Status ReadControlFlow(OpRecord& record, const Provenance& provenance, int block, Region& region) {
    const wire::Op& op = *record.op;
    const bool loops = op.type() == "while";
    Symbol& condition = *symbols_.Find(block, VariablesIn(op.inputs(), loops ? "Condition" : "Cond")[0]);
    GF_ASSIGN_OR_RETURN(Value* const operand, loops ? condition.value : ValueOf(condition, op.type(), region));
    Region* body = rewriter_.AddRegion();
    const Node& node = *rewriter_.Append(region, {loops ? "while" : "when", {operand}, {}, 0, {body}, provenance});
    GF_RETURN_IF_ERROR(ReadBlock(RegionBlockOf(op), *body));
    for (const Value* captured : Captures(node)) record.captured.insert(captured->name());
    return absl::OkStatus();
  }

  bool ReadViewOfVariable(OpRecord& record, const Provenance& provenance, int block, Region& region) {
    const auto &from = VariablesIn(record.op->inputs(), "X"), &to = VariablesIn(record.op->outputs(), "Out");
    if (record.op->type() != "share_data" || from.size() != 1 || to.size() != 1) return false;
    const Symbol *source = symbols_.Find(block, from[0]), *view = symbols_.Find(block, to[0]);
    if (!source || !view || !view->is_pinned) return false;
    rewriter_.Append(region, {"bind_view", {view->value, source->value}, {}, 0, {}, provenance});
    ++epoch_;
    return true;
  }

  // The op with its operands resolved. Sets `obstacle` if its variables keep it from being lifted.
  absl::StatusOr<NativeOp> Resolve(const wire::Op& op, int block, Region& region, std::string& obstacle,
                                   bool& reads_lod) {
    NativeOp native{.version = envelope_.VersionOf(op.type())};
    const auto inspect = [&](const Symbol* symbol) {
      if (symbol == nullptr || !IsDense(*symbol->declaration)) obstacle = "it uses a variable that is no plain tensor";
    };
    for (const wire::Slot& slot : op.inputs()) {
      if (FindNamed(native.inputs, slot.name()))
        return Invalid("op {} has the input {} twice", Quote(op.type()), Quote(slot.name()));
      Values& values = native.input(slot.name()).values;
      for (const std::string& name : slot.variables()) {
        Symbol* symbol = symbols_.Find(block, name);
        inspect(symbol);
        reads_lod |= symbol && symbol->has_lod;
        GF_ASSIGN_OR_RETURN(values.emplace_back(), symbol ? ValueOf(*symbol, op.type(), region) : nullptr);
      }
    }
    if (reads_lod) obstacle = "it reads a sequence with LoD";
    for (const wire::Slot& slot : op.outputs()) {
      if (FindNamed(native.outputs, slot.name()))
        return Invalid("op {} has the output {} twice", Quote(op.type()), Quote(slot.name()));
      Values& used = native.outputs.emplace_back(NativeOp::Output{slot.name()}).values;
      for (const std::string& name :
           symbols_.Writes(op, slot) ? slot.variables() : wire::Slot::default_instance().variables()) {
        const Symbol* symbol = symbols_.Find(block, name);
        inspect(symbol);
        if (symbol && (symbol->is_read || symbol->is_pinned)) used.push_back(nullptr);
      }
    }
    for (const wire::Attr& attr : op.attrs()) {
      if (attr.name() == "is_test" || !envelope_.registry.IsBookkeeping(kDialect, attr.name()))
        native.attributes.Set(attr.name(), ReadAttribute(attr));
    }
    if (!symbols_.HiddenOperandsOf(op).empty()) obstacle = "it uses variables through its attributes or its blocks";
    return native;
  }

  absl::Status ReadOp(OpRecord& record, const Provenance& provenance, int block, Region& region) {
    const wire::Op& op = *record.op;
    std::string obstacle;
    bool reads_lod = false;
    GF_ASSIGN_OR_RETURN(NativeOp native, Resolve(op, block, region, obstacle, reads_lod));
    const Lifted lifted = obstacle.empty() ? envelope_.binder.Lift(op.type(), native) : Lifted{.refusal = obstacle};
    const std::string native_name = fmt::format("{}.{}", kDialect, op.type());
    const OpDef* def = envelope_.registry.Find(native_name);
    NodeSpec spec{.provenance = provenance};
    if (!lifted.binding || !PlaceLifted(lifted, native, record, spec, region)) {
      spec.op = native_name;
      spec.provenance.opaque_reason = lifted.binding ? "its outputs do not fit its definition" : lifted.refusal;
      GF_RETURN_IF_ERROR(PlaceOpaque(def, native, record, spec, region));
    }
    const Node& node = *rewriter_.Append(region, std::move(spec));
    size_t next = 0;
    for (const wire::Slot& slot : op.outputs()) {
      for (const std::string& name : slot.variables()) {
        Symbol* symbol = symbols_.Find(block, name);
        const int index = record.results[next++];
        if (index < 0) continue;
        Rewriter::SetName(*node.result(index), name);
        Type declared = WithoutDims(DeclaredType(*symbol->declaration));
        if (declared.shape && declared.shape->empty()) declared.shape.reset();  // Often that was not recorded.
        rewriter_.SetType(*node.result(index), std::move(declared));
        symbol->has_lod |= reads_lod && !(def && def->drops_lod);
        Define(*symbol, node.result(index), region);
      }
    }
    if (!symbols_.HiddenOperandsOf(op).empty()) ++epoch_;
    return absl::OkStatus();
  }

  bool PlaceLifted(const Lifted& lifted, const NativeOp& native, OpRecord& record, NodeSpec& spec, Region& region) {
    const Binding& binding = lifted.binding->binding;
    const std::vector<SlotCompat>& results = lifted.core.def->compat.outputs;
    const bool any_number = !results.empty() && results.back().variadic;
    spec.result_count = static_cast<int>(results.size());
    bool has_first = false;
    for (const wire::Slot& slot : record.op->outputs()) {
      const Binding::Link* link = FindNamed(binding.outputs, slot.name());
      const int first = link ? link->slot : -1;
      const bool is_variadic = any_number && first + 1 == std::ssize(results);
      if (first >= 0 && slot.variables_size() > 1 && !is_variadic) return false;
      if (is_variadic) spec.result_count = first + slot.variables_size();
      for (int i = 0; i < slot.variables_size(); ++i) record.results.push_back(first < 0 ? -1 : first + i);
      has_first |= first == 0 && slot.variables_size() > 0;
    }
    if (!has_first) return false;
    record.binding = lifted.binding;
    spec.op = lifted.core.def->name();
    spec.attributes = lifted.core.attributes;
    spec.operands = Binder::OperandsOf(lifted.core, rewriter_, region, spec.provenance);
    for (const auto& [name, argument] : native.inputs) {
      const Binding::Link* link = FindNamed(binding.inputs, name);
      const Argument* chosen = link && link->slot >= 0 ? &lifted.core.inputs[link->slot] : nullptr;
      const bool decides = chosen && chosen->values == argument.values && chosen->is_list == link->list;
      for (int i = 0; i < std::ssize(argument.values); ++i) {
        using Input = OpRecord::Input;
        record.inputs.push_back(!decides     ? Input{.ignored = argument.values[i]}
                                : link->list ? Input{link->slot, i}
                                             : Input{link->slot + i});
      }
    }
    return true;
  }

  // Operands and results are in the file's order, but for the first of each that a definition names.
  absl::Status PlaceOpaque(const OpDef* def, const NativeOp& native, OpRecord& record, NodeSpec& spec, Region& region) {
    const auto leads = [&](const auto member, std::string_view slot) {
      return def && !(def->compat.*member).empty() && (def->compat.*member)[0].name == slot;
    };
    int leader = 0;
    for (const auto& [name, argument] : native.inputs) {
      if (leads(&OpCompat::inputs, name) && !argument.values.empty()) leader = static_cast<int>(spec.operands.size());
      for (Value* value : argument.values) {
        record.inputs.push_back({value ? static_cast<int>(spec.operands.size()) : -1});
        spec.operands.push_back(value);
      }
    }
    if (leader > 0 && spec.operands[0] && spec.operands[leader]) {
      std::swap(spec.operands[0], spec.operands[leader]);
      std::swap(record.inputs[0], record.inputs[leader]);
    }
    for (Symbol* hidden : symbols_.HiddenOperandsOf(*record.op)) {
      GF_ASSIGN_OR_RETURN(spec.operands.emplace_back(), ValueOf(*hidden, record.op->type(), region));
    }
    record.results.clear();
    spec.result_count = 0;
    for (const wire::Slot& slot : record.op->outputs()) {
      const size_t first = record.results.size();
      for (const std::string& name : slot.variables()) {
        record.results.push_back(name != kEmptyName && symbols_.Writes(*record.op, slot) ? spec.result_count++ : -1);
      }
      if (leads(&OpCompat::outputs, slot.name()) && first < record.results.size() && record.results[first] > 0) {
        std::swap(*std::ranges::find(record.results, 0), record.results[first]);
      }
    }
    spec.attributes = native.attributes;
    return absl::OkStatus();
  }

  ProgramEnvelope& envelope_;
  Rewriter rewriter_;
  SymbolTable symbols_;
  int epoch_ = 0;  // Changes wherever a variable may.
};

}  // namespace

absl::Status ReadProgram(Model& model) {
  auto envelope = std::make_unique<ProgramEnvelope>(*model.registry);
  envelope->path = model.path;
  wire::Program& program = envelope->program;
  {
    GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(model.path));
    if (file->size() > std::numeric_limits<int>::max() ||
        !program.ParseFromArray(file->data(), static_cast<int>(file->size())) || program.blocks().empty()) {
      return Invalid("{}: {}", model.path.string(),
                     file->size() == 0 ? "the file is empty" : "not a Paddle program, or cut short");
    }
  }
  for (const auto& entry : program.op_versions().entries()) envelope->versions[entry.op()] = entry.version().value();
  for (const wire::Variable& variable : program.blocks(0).variables()) {
    if (IsStored(variable)) envelope->weights.by_name[variable.name()].declared = DeclaredType(variable);
  }
  GF_RETURN_IF_ERROR(ReadWeights(model, envelope->weights));
  model.graph = std::make_unique<Graph>();
  GF_RETURN_IF_ERROR(At(model.path.native(), Reader(*envelope, *model.graph).Read()));
  model.envelope = std::move(envelope);
  return absl::OkStatus();
}

}  // namespace graphfuse::paddle
