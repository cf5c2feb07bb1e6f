#include "graphfuse/formats/pir/envelope.h"

#include <charconv>
#include <cmath>

#include "graphfuse/formats/pir/constants.h"
#include "graphfuse/formats/pir/tagged.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::pir {
namespace {

// The definitions give the widths of version 1. These grew later.
struct Widening {
  std::string_view op, attribute;
  int64_t version;
  schema::AttrType type;
};

constexpr Widening kWidenings[] = {{"pool2d", "strides", 2, schema::LONGS},
                                   {"pool2d", "paddings", 2, schema::LONGS},
                                   {"leaky_relu", "negative_slope", 4, schema::FLOAT64},
                                   {"pad3d", "pad_value", 4, schema::FLOAT64},
                                   {"nearest_interp", "scale", 4, schema::FLOAT64S},
                                   {"bilinear_interp", "scale", 4, schema::FLOAT64S}};

// Rounding to a float is harmless only in an op that computes in floats.
bool Fits(const Attribute& value, int type, DType computed) {
  const absl::StatusOr<Tensor> numbers = TensorOf(value);
  if (!numbers.ok()) return true;
  if (type == schema::INT || type == schema::INTS)
    return numbers->To(DType::kI32).To(numbers->dtype()).SameAs(*numbers);
  if (type != schema::FLOAT && type != schema::FLOATS) return numbers->AllFinite();
  const Tensor narrow = numbers->To(DType::kF32);
  return narrow.AllFinite() &&
         (computed == DType::kF32 || IsHalf(computed) || narrow.To(numbers->dtype()).SameAs(*numbers));
}

Refusal CheckLoop(const Node& node) {
  const Region& body = *node.regions()[0];
  const bool is_while = !node.operand(0) && node.operand(1) && body.arguments()[0]->uses().empty() &&
                        body.arguments()[1]->uses().empty() && node.results().size() + 2 == body.arguments().size();
  return is_while ? std::nullopt : Refusal("Paddle's while has a condition and a state, and nothing else");
}

}  // namespace

bool IsOperand(const Binding::Link& attribute) {
  return attribute.stored_type == schema::VAR || attribute.stored_type == schema::VARS;
}

const OpRecord* ProgramEnvelope::ReplayableRecordOf(const Node& node) const {
  if (node.provenance().record < 0) return nullptr;
  const OpRecord& record = records[node.provenance().record];
  if (node.op() == kPackOp) return &record;
  if (record.binding && record.binding->binding.regroups) return nullptr;
  const bool lists_stand = std::ranges::all_of(record.operands, [&](const OpRecord::Place& place) {
    const Node* pack = place.is_packed ? node.operand(place.first)->producer() : nullptr;
    return !place.is_packed || (pack != nullptr && pack->op() == kPackOp);
  });
  return lists_stand ? &record : nullptr;
}

int ProgramEnvelope::StoredTypeOf(const OpDef& def, const Binding::Link& attribute) const {
  for (const Widening& each : kWidenings) {
    if (each.op == def.type && each.attribute == attribute.name && program.version >= each.version) return each.type;
  }
  return attribute.stored_type;
}

absl::StatusOr<NativeOp> ProgramEnvelope::Lower(const Node& node, bool fused) const {
  absl::StatusOr<NativeOp> lowered = Invalid("Paddle has no standard op for it");
  for (const OpDef* def : registry.BindingsOf(kDialect, node.op())) {
    // A legacy op does less than its core op, so it serves only for the nodes that were read from one.
    if ((def->fused && !fused) || (def->binding.legacy && node.provenance().record < 0)) continue;
    if (def->binding.core.empty() && !fused) continue;
    lowered = binder.Lower(node, *def, program.version);
    for (const Binding::Link& link : def->binding.attrs) {
      const Attribute* value = lowered.ok() ? lowered->attributes.Find(link.name) : nullptr;
      if (value && !Fits(*value, StoredTypeOf(*def, link), node.result()->type().dtype))
        lowered = Invalid("{}: its {} cannot hold {}", def->type, link.name, ToString(*value));
    }
    if (lowered.ok()) break;
  }
  return lowered;
}

Refusal ProgramEnvelope::CheckWritable(const Node& node, bool fused) const {
  if (node.op() == kLoadOp || node.op() == kStoreOp || node.op() == "branch") return std::nullopt;
  if (node.op() == "loop") return CheckLoop(node);
  const OpRecord* record = ReplayableRecordOf(node);
  if (record && (fused || !record->binding || !record->binding->fused)) return std::nullopt;
  const absl::StatusOr<NativeOp> lowered = Lower(node, fused);
  return lowered.ok() ? std::nullopt : Refusal(MessageOf(lowered.status()));
}

bool ProgramEnvelope::CanStore(const Tensor& constant) const { return weights.can_change() || CanSpell(constant); }

std::string ProgramEnvelope::SpellTypeOf(const Value& value) const {
  const std::string_view name = value.name();
  size_t index = program.values.size();
  const char* end = name.starts_with('v') ? std::from_chars(name.begin() + 1, name.end(), index).ptr : nullptr;
  const Json* declaration = index < program.values.size() ? program.values[index].type : nullptr;
  const Type declared = declaration ? ReadType(*declaration) : Type();
  Type type = value.type();
  if (declaration != nullptr && end == name.end()) {
    const bool same_rank = !type.has_rank() || !declared.has_rank() || type.rank() == declared.rank();
    const bool same_dtype = type.dtype == declared.dtype || type.dtype == DType::kUnknown;
    if (declared.dtype == DType::kUnknown || (same_rank && same_dtype)) return Dump(*declaration);
  }
  // Paddle cannot leave these open, but infers shapes again as it runs. The value that this one feeds is the best
  // guess.
  if (!type.has_rank()) type.shape = Dims(declared.has_rank() ? declared.rank() : 1, Dim::Unknown());
  if (type.dtype == DType::kUnknown) type.dtype = declared.dtype == DType::kUnknown ? DType::kF32 : declared.dtype;
  return SpellType(type);
}

}  // namespace graphfuse::pir
