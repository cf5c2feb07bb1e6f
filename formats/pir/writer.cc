#include "graphfuse/formats/locate.h"
#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/formats/pir/emitter.h"
#include "graphfuse/formats/pir/tagged.h"
#include "graphfuse/formats/pir/variables.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::pir {
namespace {

Type ParseType(const std::string& text) {
  JsonDocument document;
  return ParseJson(text, document).ok() ? ReadType(document) : Type();
}

// Whether each static dim of `wanted` is declared by `given` too.
bool Declares(const Type& given, const Type& wanted) {
  const auto agrees = [](const Dim& a, const Dim& b) { return !b.is_static() || a == b; };
  return !given.shape || !wanted.shape || std::ranges::equal(*given.shape, *wanted.shape, agrees);
}

// The constant that gives a VAR or VARS attribute, in the dtype that Paddle itself would choose if that is exact.
Tensor OperandFor(const Attribute& value) {
  Tensor numbers = *TensorOf(value);
  if (numbers.rank() > 0) return numbers;
  const Tensor narrow = numbers.To(IsFloat(numbers.dtype()) ? DType::kF32 : DType::kI32);
  return (narrow.To(numbers.dtype()).SameAs(numbers) ? narrow : numbers).Reshaped({1});
}

class Writer {
 public:
  Writer(const Graph& graph, const ProgramEnvelope& envelope, const WriteOptions& options)
      : graph_(graph),
        envelope_(envelope),
        options_(options),
        access_(graph, envelope),
        emitter_(envelope),
        refs_(graph.value_count()),
        is_stored_(graph.value_count()) {}

  absl::StatusOr<Pieces> Write() {
    for (const Value* input : graph_.inputs()) GF_RETURN_IF_ERROR(WriteInput(*input));
    GF_RETURN_IF_ERROR(WriteNodes(graph_.body()));
    for (size_t i = 0; i < graph_.outputs().size(); ++i) WriteFetch(i);
    std::vector<const Value*> kept;
    if (envelope_.weights.can_change()) {
      for (const auto values : {graph_.constants(), graph_.variables()})
        std::ranges::copy_if(values, std::back_inserter(kept), [&](auto* each) { return IsParameter(each); });
    } else {
      for (const auto& [value, op] : envelope_.parameters) kept.push_back(value);
    }
    return emitter_.Finish(std::move(kept));
  }

  const std::map<std::string, paddle::Weight>& weights() const { return emitter_.weights(); }

 private:
  bool IsParameter(const Value* value) const { return envelope_.parameters.contains(value); }

  // Of a variable: the latest name of its tensor.
  Ref RefOf(const Value* value, bool on_host = false) {
    if (value == nullptr) return {};
    if (value->is_constant()) return emitter_.Constant(value, value->data(), on_host);
    return refs_[value->id()].id == 0 && IsParameter(value) ? emitter_.Parameter(*value) : refs_[value->id()];
  }

  Refs RefsOf(std::span<Value* const> values) {
    Refs refs;
    for (const Value* value : values) refs.push_back(RefOf(value));
    return refs;
  }

  const Ref& Define(const Value& value) { return refs_[value.id()] = emitter_.NewResult(envelope_.SpellTypeOf(value)); }

  absl::Status WriteInput(const Value& input) {
    const auto found = envelope_.inputs.find(&input);
    const Op* original = found == envelope_.inputs.end() ? nullptr : found->second;
    const Json* declared = original ? envelope_.program.values[original->results[0]].type : nullptr;
    OpText op;
    if (original && Declares(ReadType(*declared), input.type())) {
      op = {.tag = TagOf(*original->json), .original = original, .results = {emitter_.NewResult(Dump(*declared))}};
    } else if (const Type& type = input.type(); type.has_rank() && type.dtype != DType::kUnknown) {
      op = {.tag = "1.data",
            .attributes = fmt::format("{},{},{},{}", SpellAttribute("name", input.name(), schema::STRING),
                                      SpellShape(*type.shape), SpellDType(type.dtype), SpellPlace(false)),
            .results = {emitter_.NewResult(SpellType(type))}};
    } else {
      return Invalid("cannot write the input {}: its dtype or its rank is not known", SpellName(input.name()));
    }
    refs_[input.id()] = op.results[0];
    emitter_.Add(op);
    return absl::OkStatus();
  }

  // Paddle renames the tensor that it fetches, so each output needs one of its own. It also merges equal ops, even with
  // its passes off. So an output that repeats an earlier one is a copy of the latest of those.
  Ref OutputRef(const Value& value) {
    const auto repeats = [&](const std::pair<const Value*, Ref>& earlier) {
      const Value& other = *earlier.first;
      if (value.is_constant())
        return &other == &value || (other.data() && value.data() && other.data()->SameAs(*value.data()));
      return refs_[other.id()].id == refs_[value.id()].id;
    };
    const auto latest = std::find_if(fetched_.rbegin(), fetched_.rend(), repeats);
    Ref ref =
        latest == fetched_.rend() ? RefOf(&value) : emitter_.Add("1.assign", {latest->second}, latest->second.type);
    return fetched_.emplace_back(&value, std::move(ref)).second;
  }

  void WriteFetch(size_t column) {
    const std::string& name = graph_.output_names()[column];
    OpText op{.tag = "1.fetch", .operands = {OutputRef(*graph_.outputs()[column])}};
    op.results = {emitter_.NewResult(op.operands[0].type)};
    const Op* original = column < envelope_.fetches.size() ? envelope_.fetches[column] : nullptr;
    const auto holds = [&](std::string_view attribute, const Attribute& value) {
      return ReadAttribute(FindAttribute(*original->json, attribute)) == value;
    };
    const auto number = static_cast<int64_t>(column);
    if (original && holds("name", name) && holds("col", number)) op.original = original;
    op.attributes = SpellAttribute("name", name, schema::STRING) + "," + SpellAttribute("col", number, schema::INT);
    emitter_.Add(op);
  }

  absl::Status WriteNodes(const Region& region) {
    for (const Node& node : region) {
      if (node.op() == kLoadOp) {
        Ref variable = RefOf(node.operand(0));
        refs_[node.result()->id()] =
            access_.IsDirect(node) ? variable : emitter_.Add("1.assign", {variable}, variable.type);
      } else if (node.op() == kStoreOp) {
        WriteStore(node);
      } else if (node.op() == "bind_view") {
        WriteView(node);
      } else if (!node.regions().empty()) {
        GF_RETURN_IF_ERROR(WriteControlFlow(node));
      } else if (node.op() != kPackOp) {
        GF_RETURN_IF_ERROR(WriteNode(node));
      }
    }
    return absl::OkStatus();
  }

  void WriteStore(const Node& store) {
    const Value &variable = *store.operand(0), &value = *store.operand(1);
    const Node* producer = value.producer();
    const OpRecord* record = producer ? envelope_.ReplayableRecordOf(*producer) : nullptr;
    if (record && value.result_index() >= record->first_echo) return;
    Ref ref = RefOf(&value);
    if (const Ref old = RefOf(&variable); old.id == 0) {
      const bool is_own = value.is_constant() ? IsBriefConstant(&value) : VariableAccess::OwnsStorage(store);
      if (!is_own) ref = emitter_.Add("1.assign", {ref}, ref.type);
    } else if (!is_stored_[value.id()]) {
      ref = emitter_.Add("1.assign_out_", {ref, old}, ref.type);
    }
    Rename(variable, std::move(ref));
  }

  void Rename(const Value& variable, Ref ref) {
    renamed_.emplace_back(&variable, std::exchange(refs_[variable.id()], std::move(ref)));
  }

  void WriteView(const Node& node) {
    const Op& original = *envelope_.ReplayableRecordOf(node)->op;
    OpText op{.tag = TagOf(*original.json), .original = &original, .operands = RefsOf(node.operands().subspan(1))};
    op.results = {emitter_.NewResult(Dump(*envelope_.program.values[original.results[0]].type))};
    emitter_.Add(op);
    Rename(*node.operand(0), op.results[0]);
  }

  absl::Status WriteNode(const Node& node) {
    const OpRecord* record = envelope_.ReplayableRecordOf(node);
    const OpDef* binding = record ? record->binding : nullptr;
    if (record && (options_.replay || !binding || binding->binding.read_only || binding->binding.core.empty())) {
      Replay(node, *record);
      return absl::OkStatus();
    }
    absl::StatusOr<NativeOp> native = envelope_.Lower(node, /*fused=*/false);
    if (!native.ok()) native = envelope_.Lower(node, /*fused=*/true);
    if (!native.ok()) return At(fmt::format("cannot write {}", node.Describe()), native.status());
    WriteLowered(node, *native);
    return absl::OkStatus();
  }

  // Adds the op, and after it those that unpack the lists among its results.
  void AddWithLists(const OpText& op, const std::vector<OpText>& splits) {
    emitter_.Add(op);
    for (const OpText& split : splits) emitter_.Add(split);
  }

  Ref DefineList(std::span<Value* const> items, std::vector<OpText>& splits) {
    OpText& split = splits.emplace_back(OpText{"0.split"});
    Strings types;
    for (const Value* item : items) types.push_back(split.results.emplace_back(Define(*item)).type);
    return split.operands.emplace_back(emitter_.NewResult(SpellListType(types)));
  }

  Ref ReplayOperand(const Node& node, const OpRecord::Place& place) {
    if (place.absorbed) return emitter_.Constant(place.absorbed, &place.elements, place.on_host);
    if (place.first < 0) return {};
    if (place.is_packed) return emitter_.Combine(RefsOf(node.operand(place.first)->producer()->operands()));
    if (place.is_list) return emitter_.Combine(RefsOf(node.operands().subspan(place.first, place.count)));
    return RefOf(node.operand(place.first), place.on_host);
  }

  void Replay(const Node& node, const OpRecord& record) {
    OpText op{TagOf(*record.op->json), record.op};
    if (record.target >= 0) {
      is_stored_[node.result()->id()] = access_.WorksInPlace(node, record);
      if (!is_stored_[node.result()->id()]) op.tag.remove_suffix(1);
    }
    for (const OpRecord::Place& place : record.operands) op.operands.push_back(ReplayOperand(node, place));
    std::vector<OpText> splits;
    for (size_t i = 0; i < record.results.size(); ++i) {
      const OpRecord::Place& place = record.results[i];
      const Definition& original = envelope_.program.values[record.op->results[i]];
      if (original.is_null) {
        op.results.push_back({0, Dump(*original.type)});
      } else if (place.first < 0) {
        op.results.push_back(emitter_.NewResult(Dump(*original.type)));
      } else {
        op.results.push_back(place.is_list ? DefineList(node.results().subspan(place.first, place.count), splits)
                                           : Define(*node.result(place.first)));
      }
    }
    AddWithLists(op, splits);
  }

  void WriteLowered(const Node& node, NativeOp& native) {
    const OpDef& def = *native.def;
    const std::string tag = "1." + def.type;
    OpText op{tag};
    for (const SlotCompat& slot : def.compat.inputs) {
      const Argument& argument = native.input(slot.name);
      op.operands.push_back(argument.empty()          ? Ref()
                            : argument.values.empty() ? emitter_.Constant(nullptr, &argument.literal, false)
                            : slot.variadic           ? emitter_.Combine(RefsOf(argument.values))
                                                      : RefOf(argument.values[0]));
    }
    Strings entries;
    for (const Binding::Link& link : def.binding.attrs) {
      const Attribute* value = def.AttributeOf(native.attributes, link.name);
      if (value == nullptr) continue;
      if (IsOperand(link)) {
        const Tensor operand = OperandFor(*value);
        op.operands.push_back(emitter_.Constant(nullptr, &operand, true));
      } else if (const auto* code = std::get_if<int64_t>(value); code && link.name == "dtype") {
        entries.push_back(SpellDType(paddle::DTypeOfCode(*code).dtype));
      } else {
        entries.push_back(link.name == "place" ? SpellPlace(false)
                                               : SpellAttribute(link.name, *value, envelope_.StoredTypeOf(def, link)));
      }
    }
    op.attributes = Join(entries, std::identity(), ",");
    std::vector<OpText> splits;
    for (const auto& [name, values] : native.outputs) {
      if (FindNamed(def.compat.outputs, name)->variadic) {
        op.results.push_back(DefineList(values, splits));
      } else if (!values.empty()) {
        op.results.push_back(Define(*values[0]));
      } else {
        // Spare results are statistics, which Paddle keeps in at least 32 bits.
        const bool is_double = node.result()->type().dtype == DType::kF64;
        op.results.push_back(
            emitter_.NewResult(SpellType({is_double ? DType::kF64 : DType::kF32, Dims{Dim::Unknown()}})));
      }
    }
    AddWithLists(op, splits);
  }

  bool IsBriefConstant(const Value* value) const {
    return value != nullptr && value->is_constant() && emitter_.IsMadeForEachUse(value, value->data());
  }

  // Paddle's loop takes the storage away from its first state, and wants it declared like the result. Here and in a
  // yield, copies come before constants, as they do once the copies have been read back as nodes.
  Refs OperandsOfLoop(const Node& loop) {
    Refs refs(1 + loop.results().size());
    for (const Value* result : loop.results()) {
      const Value* start = loop.operand(result->result_index() + 2);
      if (IsBriefConstant(start)) continue;
      const std::string type = envelope_.SpellTypeOf(*result);
      const Type wanted = ParseType(type);
      Ref& ref = refs[result->result_index() + 1] = RefOf(start);
      const bool is_own = !start->is_constant() && start->uses().size() == 1 && start->region() == loop.parent();
      if (wanted.dtype != DType::kUnknown && !(is_own && Declares(ParseType(ref.type), wanted)))
        ref = emitter_.Add("1.assign", {ref}, type);
    }
    refs[0] = RefOf(loop.operand(1));
    for (const Value* result : loop.results()) {
      const Value* start = loop.operand(result->result_index() + 2);
      if (!IsBriefConstant(start)) continue;
      const std::string type = envelope_.SpellTypeOf(*result);
      const bool is_placeholder = !Declares(start->type(), ParseType(type));
      refs[result->result_index() + 1] = emitter_.Constant(start, start->data(), false, is_placeholder ? type : "");
    }
    return refs;
  }

  // Paddle takes the storage away from what a block yields, too. So where a rewrite has left a value there that the
  // block does not make, or that it yields twice, a copy is yielded.
  void WriteYield(const Region& region, const Op* original) {
    const std::span<Value* const> values = region.results();
    Refs refs(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const Value* value = values[i];
      if (value == nullptr || IsBriefConstant(value)) continue;
      const bool is_own = value->producer() && value->region() == &region && !Contains(values.first(i), value);
      const bool as_before = original && i < original->operands.size() && !value->is_constant() &&
                             value->name() == NameOfValue(original->operands[i]);
      refs[i] = RefOf(value);
      if (!is_own && !as_before && value->type().dtype != DType::kUnknown)
        refs[i] = emitter_.Add("1.assign", {refs[i]}, refs[i].type);
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (IsBriefConstant(values[i])) refs[i] = RefOf(values[i]);
    }
    emitter_.Add({.tag = "2.yield", .operands = std::move(refs)});
  }

  absl::Status WriteControlFlow(const Node& node) {
    const bool loops = node.op() == "loop";
    const OpRecord* record = envelope_.ReplayableRecordOf(node);
    OpText op{loops ? "1.while" : "1.if"};
    if (record != nullptr) op = {TagOf(*record->op->json), record->op};
    op.operands = loops ? OperandsOfLoop(node) : RefsOf(node.operands());
    for (const Value* result : node.results()) op.results.push_back(Define(*result));
    for (const Region* region : node.regions()) {
      const Block* block = record ? &record->op->regions[op.regions.size()] : nullptr;
      Refs arguments;
      for (const Value* argument : region->arguments().subspan(loops ? 2 : 0)) {
        std::string type = loops ? op.results[arguments.size()].type : envelope_.SpellTypeOf(*argument);
        arguments.push_back(refs_[argument->id()] = emitter_.NewArgument(std::move(type)));
      }
      emitter_.OpenBlock();
      const size_t outer = renamed_.size();
      GF_RETURN_IF_ERROR(WriteNodes(*region));
      if (!node.is_opaque() || block->yield) WriteYield(*region, block ? block->yield : nullptr);
      for (; renamed_.size() > outer; renamed_.pop_back()) refs_[renamed_.back().first->id()] = renamed_.back().second;
      op.regions.push_back(emitter_.CloseBlock(arguments, !node.is_opaque() || block->exists));
    }
    emitter_.Add(op);
    return absl::OkStatus();
  }

  const Graph& graph_;
  const ProgramEnvelope& envelope_;
  const WriteOptions& options_;
  VariableAccess access_;
  Emitter emitter_;
  Refs refs_;
  std::vector<std::pair<const Value*, Ref>> fetched_;
  std::vector<bool> is_stored_;  // Of each value: whether its op has put it into its variable already.
  // The earlier names of variables, which hold again once the block that gave them new ones has ended.
  std::vector<std::pair<const Value*, Ref>> renamed_;
};

}  // namespace

absl::Status ProgramEnvelope::Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                                    OutputFiles& files) const {
  if (FormatOf(name) != FileFormat::kPir) return Invalid("{}: a PIR program is written as NAME.json", name.string());
  Writer writer(graph, *this, options);
  GF_ASSIGN_OR_RETURN(const Pieces pieces, writer.Write());
  GF_RETURN_IF_ERROR(files.Write(name, pieces));
  return paddle::WriteWeights(weights, path, writer.weights(), name, files);
}

}  // namespace graphfuse::pir
