#include "graphfuse/formats/pir/lifting.h"

#include "graphfuse/formats/pir/constants.h"
#include "graphfuse/formats/pir/tagged.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::pir {
namespace {

constexpr int64_t kFirstVersion = 1, kLastVersion = 4;

using Place = OpRecord::Place;

Attribute AsAttribute(const Tensor& data, bool as_list) {
  if (as_list) return IsFloat(data.dtype()) ? Attribute() : data.ToVector<int64_t>();
  if (data.size() != 1) return {};
  return IsFloat(data.dtype()) ? Attribute(data.ToVector<double>()[0]) : data.ToVector<int64_t>()[0];
}

const Tensor* DataOf(const Operand& operand) {
  return operand.values.size() == 1 && !operand.is_list ? operand.values[0]->data() : nullptr;
}

// Operands have no names in the file: they follow the definition's inputs, and then its VAR and VARS attributes.
Refusal NameOperands(const OpDef& def, std::span<const Operand> operands, NativeOp& native) {
  if (!std::ranges::all_of(operands, &Operand::is_plain)) return "it reads a value that is no plain tensor";
  size_t next = 0;
  for (const SlotCompat& slot : def.compat.inputs) {
    if (next == operands.size()) break;
    const Operand& operand = operands[next++];
    if (!operand.values.empty() && operand.is_list != slot.variadic)
      return fmt::format("input {} is {}a list", slot.name, operand.is_list ? "" : "not ");
    native.input(slot.name).values = operand.values;
  }
  for (const Binding::Link& link : def.binding.attrs) {
    if (!IsOperand(link) || next == operands.size()) continue;
    const Tensor* data = DataOf(operands[next++]);
    if (data == nullptr) return fmt::format("input {} is not a constant", link.name);
    native.attributes.Set(link.name, AsAttribute(*data, link.stored_type == schema::VARS));
  }
  return next == operands.size() ? std::nullopt : Refusal("it has more operands than its definition");
}

Refusal NameResults(const OpDef& def, const Op& op, const Program& program, const Aliases& aliases, NativeOp& native) {
  if (op.results.empty() || op.results.size() > def.compat.outputs.size())
    return "its results do not fit its definition";
  for (size_t i = 0; i < op.results.size(); ++i) {
    const SlotCompat& slot = def.compat.outputs[i];
    const Definition& result = program.values[op.results[i]];
    const auto& items = aliases.ItemsIn(op.results[i]);
    if (i > 0 && result.uses == 0) continue;
    const auto is_plain = [&](int value) { return IsPlainTensor(*program.values[value].type); };
    if (slot.variadic ? !items || items->empty() || !std::ranges::all_of(*items, is_plain) : !is_plain(op.results[i]))
      return "it gives a value that is no plain tensor";
    native.outputs.push_back({slot.name, {nullptr}});
  }
  return std::nullopt;
}

// False if the core op has dropped an operand that could not be made again.
bool PlaceOperands(const Lifted& lifted, std::span<const Operand> operands, std::vector<Place>& places) {
  const std::vector<Binding::Link>& links = lifted.binding->binding.inputs;
  for (size_t i = 0; i < operands.size() && !lifted.binding->binding.regroups; ++i) {
    const Operand& operand = operands[i];
    if (operand.values.empty()) continue;
    if (i < links.size() && links[i].slot >= 0 && lifted.core.inputs[links[i].slot].values == operand.values) {
      places[i].first = links[i].slot;
      places[i].is_packed = links[i].list;
    } else if (const Tensor* data = DataOf(operand)) {
      places[i].absorbed = operand.values[0];
      places[i].elements = *data;
    } else {
      return false;
    }
  }
  return true;
}

Lifted Lift(const ProgramEnvelope& envelope, const Aliases& aliases, const Op& op, const OpDef* def,
            std::span<const Operand> operands, NativeOp& native) {
  const int64_t version = native.version = envelope.program.version;
  if (def == nullptr) return {.refusal = "it has no definition"};
  if (!def->opaque_reason.empty()) return {.refusal = def->opaque_reason};
  if (version < kFirstVersion || version > kLastVersion)
    return {.refusal = fmt::format("version {} of the format is not known", version)};
  if (aliases.EffectOf(op).kind == Effect::Kind::kWritesAny) return {.refusal = "it may write any of its operands"};
  Refusal why = NameOperands(*def, operands, native);
  if (!why) why = NameResults(*def, op, envelope.program, aliases, native);
  return why ? Lifted{.refusal = *why} : envelope.binder.Lift(def->type, native);
}

void PlaceLiftedResults(const Lifted& lifted, OpRecord& record, NodeSpec& spec) {
  const std::vector<Binding::Link>& links = lifted.binding->binding.outputs;
  spec.result_count = static_cast<int>(lifted.core.def->compat.outputs.size());
  for (size_t i = 0; i < std::min(links.size(), record.results.size()); ++i) {
    Place& place = record.results[i];
    if (i > 0 && place.is_list) continue;
    place.first = links[i].slot;
    if (place.is_list) spec.result_count = place.first + place.count;
  }
}

void PlaceOpaque(std::span<const Operand> operands, int echoes, OpRecord& record, NodeSpec& spec) {
  for (size_t i = 0; i < operands.size(); ++i) {
    Place& place = record.operands[i];
    const bool is_absent = operands[i].values.empty() && !place.is_list;
    place = {is_absent ? -1 : static_cast<int>(spec.operands.size()), place.count, place.is_list, false, place.on_host};
    spec.operands.insert(spec.operands.end(), operands[i].values.begin(), operands[i].values.end());
  }
  record.first_echo = 0;
  for (Place& place : record.results) place.first = std::exchange(record.first_echo, record.first_echo + place.count);
  spec.result_count = record.first_echo + echoes;
}

}  // namespace

Attributes AttributesOf(const Op& op, const OpRegistry& registry) {
  Attributes attributes;
  for (const Json& entry : ItemsOf(MemberOf(*op.json, "A"))) {
    const std::string_view name = TextOf(MemberOf(entry, "N"));
    if (!registry.IsBookkeeping(kDialect, name)) attributes.Set(name, ReadAttribute(MemberOf(entry, "AT")));
  }
  return attributes;
}

Node& AppendOp(const ProgramEnvelope& envelope, const Aliases& aliases, std::span<const Operand> operands, int echoes,
               int record_number, OpRecord& record, Rewriter& rewriter, Region& region) {
  const Op& op = *record.op;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Op* producer = op.operands[i] == kAbsent ? nullptr : envelope.program.values[op.operands[i]].producer;
    record.operands.push_back({.count = static_cast<int>(operands[i].values.size()),
                               .is_list = operands[i].is_list,
                               .on_host = DataOf(operands[i]) && producer && IsOnHost(*producer)});
  }
  for (const int result : op.results) {
    const auto& items = aliases.ItemsIn(result);
    record.results.push_back({.count = items ? static_cast<int>(items->size()) : 1, .is_list = items.has_value()});
  }
  const OpDef* def = envelope.registry.Find(fmt::format("{}.{}", kDialect, BaseTypeOf(op)));
  NativeOp native{.attributes = AttributesOf(op, envelope.registry)};
  const Lifted lifted = Lift(envelope, aliases, op, def, operands, native);
  NodeSpec spec{.provenance = {.record = record_number}};
  std::string native_name;
  if (lifted.binding && PlaceOperands(lifted, operands, record.operands)) {
    record.binding = lifted.binding;
    spec.op = lifted.core.def->name();
    spec.attributes = lifted.core.attributes;
    spec.operands = Binder::OperandsOf(lifted.core, rewriter, region, spec.provenance);
    PlaceLiftedResults(lifted, record, spec);
  } else {
    // Under its base name, an op that writes one operand has that definition's shape rule.
    const bool has_rule = def != nullptr && aliases.EffectOf(op).kind == Effect::Kind::kWritesOne;
    spec.op = native_name = fmt::format("{}.{}", kDialect, has_rule ? BaseTypeOf(op) : op.type);
    spec.attributes = std::move(native.attributes);
    spec.provenance.opaque_reason = lifted.binding ? "it has an operand that another overrides" : lifted.refusal;
    PlaceOpaque(operands, echoes, record, spec);
  }
  return *rewriter.Append(region, std::move(spec));
}

}  // namespace graphfuse::pir
