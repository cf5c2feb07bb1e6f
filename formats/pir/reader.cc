#include "graphfuse/formats/paddle/hooks.h"
#include "graphfuse/formats/pir/constants.h"
#include "graphfuse/formats/pir/lifting.h"
#include "graphfuse/formats/pir/program.h"
#include "graphfuse/formats/pir/tagged.h"

namespace graphfuse::pir {
namespace {

std::string_view NameAttributeOf(const Op& op) { return TextOf(MemberOf(FindAttribute(*op.json, "name"), "D")); }

size_t YieldCountOf(const Block& block) { return block.yield ? block.yield->operands.size() : 0; }

// The core op that a control-flow op is, or nothing.
std::string_view CoreOpOf(const Op& op) {
  const auto fits = [&](size_t arguments, size_t yielded) {
    return !Contains(op.operands, kAbsent) && std::ranges::all_of(op.regions, [&](const Block& block) {
      return block.arguments.size() == arguments && YieldCountOf(block) == yielded &&
             !(block.yield && Contains(block.yield->operands, kAbsent));
    });
  };
  const size_t count = op.results.size();
  if (op.type == "if" && op.regions.size() == 2 && op.operands.size() == 1 && fits(0, count)) return "branch";
  if (op.type == "while" && op.regions.size() == 1 && op.operands.size() == count + 1 && fits(count, count + 1))
    return "loop";
  return {};
}

class Reader {
 public:
  Reader(ProgramEnvelope& envelope, Graph& graph)
      : envelope_(envelope),
        program_(envelope.program),
        rewriter_(graph, /*makes_symbols=*/false),
        aliases_(envelope.program, envelope.registry),
        values_(program_.values.size()) {}

  absl::Status Read() {
    Region& body = rewriter_.graph().body();
    for (const Op* op : program_.body.ops) {
      if (op->type == kParameterOp) {
        ReadParameter(*op);
      } else if (op->type == "data" || op->type == "feed") {
        GF_RETURN_IF_ERROR(ReadInput(*op, body));
      } else if (op->type == "fetch") {
        GF_RETURN_IF_ERROR(ReadFetch(*op, body));
      } else {
        ReadOp(*op, body);
      }
    }
    if (fetches_.empty()) return Invalid("the program fetches nothing, so it was not saved for inference");
    std::ranges::stable_sort(fetches_, {}, &Fetch::column);
    std::vector<Value*> outputs;
    Strings names;
    for (const Fetch& fetch : fetches_) {
      outputs.push_back(fetch.value);
      names.emplace_back(NameAttributeOf(*fetch.op));
      envelope_.fetches.push_back(fetch.op);
    }
    rewriter_.SetOutputs(outputs, std::move(names));
    return absl::OkStatus();
  }

 private:
  struct Fetch {
    int64_t column;
    const Op* op;
    Value* value;
  };

  Type DTypeOf(int value) const { return {ReadType(*program_.values[value].type).dtype}; }

  Value* Label(Value* value, int number) {
    Rewriter::SetName(*value, NameOfValue(number));
    rewriter_.SetType(*value, paddle::WithoutDims(ReadType(*program_.values[number].type)));
    return value;
  }

  void Define(int number, Value* value, Region& region) {
    Value*& slot = values_[aliases_.RootOf(number)];
    if (!aliases_.IsPinned(number)) {
      slot = value;
      return;
    }
    if (slot == nullptr) slot = rewriter_.AddVariable(value->name(), DTypeOf(number));
    rewriter_.Append(region, {kStoreOp, {slot, value}, {}, 0});
  }

  // Each use of a variable has a load of its own, so that the writer finds it right before the op.
  Value* ValueOf(int number, Region& region) {
    if (number == kAbsent) return nullptr;
    Value* value = values_[aliases_.RootOf(number)];
    return value->is_variable() ? Label(rewriter_.Append(region, {kLoadOp, {value}})->result(), number) : value;
  }

  Values HandToControlFlow(const std::vector<int>& numbers, Region& region) {
    Values values;
    for (const int number : numbers) {
      values.push_back(ValueOf(number, region));
      if (number != kAbsent && aliases_.IsPinned(number)) envelope_.sharing_loads.insert(values.back()->producer());
    }
    return values;
  }

  void ReadParameter(const Op& op) {
    const int number = op.results[0];
    if (aliases_.RootOf(number) != number) return;
    const std::string name(ParameterName(op));
    const paddle::Weight* weight = IsPersistable(op) ? &envelope_.weights.by_name.at(name) : nullptr;
    Value*& value = values_[number];
    if (weight == nullptr) {
      value = rewriter_.AddVariable(name, DTypeOf(number));
    } else if (aliases_.IsPinned(number) || (weight->record.has_data() && !weight->data.has_data())) {
      value = rewriter_.AddVariable(name, weight->declared, /*persistent=*/true, weight->data);
    } else {
      value = weight->data.has_data() ? rewriter_.AddConstant(weight->data, name)
                                      : rewriter_.AddAbsentConstant(weight->declared, name);
    }
    envelope_.parameters[value] = &op;
  }

  absl::Status ReadInput(const Op& op, Region& body) {
    const std::string name(NameAttributeOf(op));
    if (name.empty() || op.results.size() != 1 || !op.operands.empty() || !op.regions.empty())
      return Invalid("a {} op does not give one named value", op.type);
    if (!input_names_.insert(name).second) return Invalid("two inputs are named {}", Quote(name));
    Type type = ReadType(*program_.values[op.results[0]].type);
    for (int i = 0; type.shape && i < type.rank(); ++i) {
      if (type.dim(i).is_unknown()) (*type.shape)[i] = Dim::Symbol(AnonymousSymbol(name, i));
    }
    Value* input = rewriter_.AddArgument(body, name, std::move(type));
    envelope_.inputs[input] = &op;
    Define(op.results[0], input, body);
    return absl::OkStatus();
  }

  absl::Status ReadFetch(const Op& op, Region& body) {
    const Json& column = MemberOf(FindAttribute(*op.json, "col"), "D");
    if (op.operands.size() != 1 || op.operands[0] == kAbsent || op.results.size() != 1 ||
        program_.values[op.results[0]].uses > 0 || !column.IsInt64() || NameAttributeOf(op).empty()) {
      return Invalid("a fetch op does not take one value to a name and a column");
    }
    fetches_.push_back({column.GetInt64(), &op, ValueOf(op.operands[0], body)});
    return absl::OkStatus();
  }

  void ReadOp(const Op& op, Region& region) {
    const Effect effect = aliases_.EffectOf(op);
    if (effect.kind == Effect::Kind::kRenames) return;
    if (!op.regions.empty()) return ReadControlFlow(op, region);
    if (effect.kind == Effect::Kind::kViews && aliases_.IsPinned(op.results[0])) return ReadView(op, region);
    if (effect.kind == Effect::Kind::kWritesOne && op.type == "assign_out_")
      return Define(op.results[0], ValueOf(op.operands[0], region), region);
    std::optional<Tensor> constant = effect.kind == Effect::Kind::kWritesAny ? std::nullopt : ConstantOf(op);
    if (constant && !aliases_.ItemsIn(op.results[0]))
      return Define(op.results[0], rewriter_.AddConstant(*std::move(constant), NameOfValue(op.results[0])), region);
    ReadPlainOp(op, effect, region);
  }

  void ReadView(const Op& op, Region& region) {
    Value* view = values_[op.results[0]] = rewriter_.AddVariable(NameOfValue(op.results[0]), DTypeOf(op.results[0]));
    const Values operands = {view, values_[aliases_.RootOf(op.operands[0])], ValueOf(op.operands[1], region)};
    rewriter_.Append(region,
                     {"bind_view", operands, {}, 0, {}, {.record = static_cast<int>(envelope_.records.size())}});
    envelope_.records.push_back({&op});
  }

  std::vector<int> TensorsIn(int number) const {
    return number == kAbsent ? std::vector<int>() : aliases_.ItemsIn(number).value_or(std::vector{number});
  }

  void ReadPlainOp(const Op& op, Effect effect, Region& region) {
    std::vector<Operand> operands;
    std::vector<int> echoed;
    for (const int number : op.operands) {
      Operand& operand = operands.emplace_back(Operand{.is_list = number != kAbsent && aliases_.ItemsIn(number)});
      for (const int each : TensorsIn(number)) {
        operand.values.push_back(ValueOf(each, region));
        operand.is_plain &= IsPlainTensor(*program_.values[each].type);
        if (effect.kind == Effect::Kind::kWritesAny) echoed.push_back(each);
      }
    }
    const int record_number = static_cast<int>(envelope_.records.size());
    OpRecord& record = envelope_.records.emplace_back(OpRecord{&op});
    const Node& node = AppendOp(envelope_, aliases_, operands, static_cast<int>(echoed.size()), record_number, record,
                                rewriter_, region);
    // A view that nothing writes through is written as a plain reshape.
    if (effect.kind == Effect::Kind::kWritesOne || effect.kind == Effect::Kind::kViews)
      record.target = record.operands[effect.target].first;
    for (size_t i = 0; i < echoed.size(); ++i)
      Define(echoed[i], Label(node.result(record.first_echo + i), echoed[i]), region);
    for (size_t i = 0; i < op.results.size(); ++i) {
      int index = record.results[i].first;
      if (index < 0) continue;
      for (const int each : TensorsIn(op.results[i])) Define(each, Label(node.result(index++), each), region);
    }
  }

  void ReadControlFlow(const Op& op, Region& region) {
    const std::string_view core = CoreOpOf(op);
    const std::string native_name = fmt::format("{}.{}", kDialect, op.type);
    NodeSpec spec{.op = core.empty() ? native_name : core,
                  .operands = HandToControlFlow(op.operands, region),
                  .result_count = static_cast<int>(op.results.size()),
                  .provenance = {.record = static_cast<int>(envelope_.records.size())}};
    envelope_.records.push_back({&op});
    if (core == "loop") spec.operands.insert(spec.operands.begin(), nullptr);
    if (core.empty()) {
      spec.attributes = AttributesOf(op, envelope_.registry);
      spec.provenance.opaque_reason = "we do not know how it runs its regions";
    }
    for (const Block& block : op.regions) {
      Region& inner = *spec.regions.emplace_back(rewriter_.AddRegion());
      if (core == "loop") {
        rewriter_.AddArgument(inner, "turn", {DType::kI64, Dims()});
        rewriter_.AddArgument(inner, "going", {DType::kBool});
      }
      for (const int number : block.arguments)
        Define(number, rewriter_.AddArgument(inner, NameOfValue(number), DTypeOf(number)), inner);
      for (const Op* each : block.ops) ReadOp(*each, inner);
      if (block.yield) rewriter_.SetResults(inner, HandToControlFlow(block.yield->operands, inner));
    }
    const Node& node = *rewriter_.Append(region, std::move(spec));
    for (size_t i = 0; i < op.results.size(); ++i) Define(op.results[i], Label(node.result(i), op.results[i]), region);
  }

  ProgramEnvelope& envelope_;
  const Program& program_;
  Rewriter rewriter_;
  Aliases aliases_;
  std::vector<Value*> values_;  // Of each root: its value, or its variable.
  std::vector<Fetch> fetches_;
  StringSet input_names_;
};

}  // namespace

absl::Status ReadProgram(Model& model) {
  auto envelope = std::make_unique<ProgramEnvelope>(*model.registry);
  envelope->path = model.path;
  Program& program = envelope->program;
  {
    GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(model.path));
    GF_RETURN_IF_ERROR(At(model.path.native(), program.Parse(file->text())));
  }
  for (const Op* op : program.body.ops) {
    if (op->type != kParameterOp || !IsPersistable(*op)) continue;
    envelope->weights.by_name.try_emplace(std::string(ParameterName(*op)),
                                          paddle::Weight{ReadType(*program.values[op->results[0]].type)});
  }
  GF_RETURN_IF_ERROR(paddle::ReadWeights(model, envelope->weights));
  model.graph = std::make_unique<Graph>();
  GF_RETURN_IF_ERROR(At(model.path.native(), Reader(*envelope, *model.graph).Read()));
  model.envelope = std::move(envelope);
  return absl::OkStatus();
}

}  // namespace graphfuse::pir
