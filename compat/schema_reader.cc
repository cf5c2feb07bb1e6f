#include "graphfuse/compat/schema_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/io/tokenizer.h>

namespace graphfuse {
namespace {

namespace protobuf = google::protobuf;

class FirstError : public protobuf::io::ErrorCollector {
 public:
  void AddError(int line, protobuf::io::ColumnNumber column, const std::string& message) override {
    if (text.empty()) text = fmt::format("{}:{}: {}", line + 1, column + 1, message);
  }
  std::string text;
};

AttrKind KindOf(schema::AttrType type) {
  switch (type) {
    case schema::BOOLEAN: return AttrKind::kBool;
    case schema::INT:
    case schema::LONG: return AttrKind::kInt;
    case schema::FLOAT:
    case schema::FLOAT64: return AttrKind::kFloat;
    case schema::STRING: return AttrKind::kString;
    case schema::BOOLEANS:
    case schema::INTS:
    case schema::LONGS: return AttrKind::kInts;
    case schema::FLOATS:
    case schema::FLOAT64S: return AttrKind::kFloats;
    case schema::STRINGS: return AttrKind::kStrings;
    default: return AttrKind::kAny;
  }
}

int StoredTypeOf(const schema::Attr& attr, AttrKind kind) {
  constexpr schema::AttrType kUsual[] = {schema::SCALAR, schema::BOOLEAN, schema::INT,    schema::FLOAT,
                                         schema::STRING, schema::INTS,    schema::FLOATS, schema::STRINGS};
  return attr.has_type() ? attr.type() : kUsual[static_cast<int>(kind)];
}

absl::StatusOr<Attribute> ReadValue(const std::string& text, const schema::Attr& attr, AttrKind kind) {
  if (kind == AttrKind::kString) return text;
  GF_ASSIGN_OR_RETURN(const Attribute value, ParseAttribute(text));
  const std::optional<Attribute> coerced = Coerce(value, kind);
  if (!coerced) return Invalid("{} is of another type", text);
  // Files hold a FLOAT in 32 bits, and the default must compare equal to that.
  if (attr.type() == schema::FLOAT) return double{static_cast<float>(std::get<double>(*coerced))};
  return *coerced;
}

absl::StatusOr<SlotCompat> ReadSlot(const schema::Slot& slot) {
  SlotCompat compat{slot.name(), slot.optional(), slot.variadic() || slot.list(), slot.absent(), slot.constant()};
  for (const std::string& name : slot.dtypes()) {
    const std::optional<DType> dtype = DTypeNamed(name);
    if (!dtype) return Invalid("slot {}: unknown dtype {}", slot.name(), Quote(name));
    compat.dtypes.push_back(*dtype);
  }
  compat.min_rank = slot.min_rank();
  compat.max_rank = slot.has_max_rank() ? slot.max_rank() : kMaxRank;
  return compat;
}

int IndexOf(const std::vector<SlotCompat>& slots, std::string_view name) {
  const SlotCompat* slot = FindNamed(slots, name);
  return slot ? static_cast<int>(slot - slots.data()) : -1;
}

// Without a core op, an op is bound to itself.
absl::Status ReadBinding(const schema::Op& op, const OpDef* core, OpDef& def) {
  Binding& binding =
      def.binding = {.hook = op.hook(), .legacy = op.legacy(), .read_only = op.read_only(), .regroups = op.regroups()};
  const OpCompat& other = core ? core->compat : def.compat;
  if (core) binding.core = core->name();
  const auto slot_of = [&](const schema::Slot& slot, const std::vector<SlotCompat>& slots) {
    return IndexOf(slots, slot.has_to() ? slot.to() : core ? absl::AsciiStrToLower(slot.name()) : slot.name());
  };
  for (const schema::Slot& slot : op.def().inputs()) {
    binding.inputs.push_back({.name = slot.name(), .slot = slot_of(slot, other.inputs), .list = slot.list()});
    if (binding.inputs.back().slot < 0 && !op.has_hook())
      return Invalid("input {} has no place in {}", slot.name(), other.op);
  }
  for (const schema::Slot& slot : op.def().outputs()) {
    const int index = binding.outputs.empty() && !other.outputs.empty() ? 0
                      : slot.has_to() || !core                          ? slot_of(slot, other.outputs)
                                                                        : -1;
    if (index < 0 && slot.has_to()) return Invalid("output {} has no place in {}", slot.name(), other.op);
    def.compat.outputs[binding.outputs.size()].absent |= index < 0;
    binding.outputs.push_back({.name = slot.name(), .slot = index});
  }
  for (const schema::Attr& attr : op.def().attrs()) {
    const std::string& to = attr.has_to() ? attr.to() : attr.name();
    Binding::Link link{.name = attr.name(),
                       .stored_type = StoredTypeOf(attr, FindNamed(def.compat.attrs, attr.name())->kind)};
    // A hook sees the attributes that are not renamed outright.
    if (!attr.ignore() && (attr.has_to() || !op.has_hook())) {
      if (FindNamed(other.attrs, to)) link.attribute = to;
      link.slot = link.attribute.empty() ? IndexOf(other.inputs, to) : -1;
      if (link.attribute.empty() && link.slot < 0)
        return Invalid("attribute {} has no place in {}", attr.name(), other.op);
    }
    binding.attrs.push_back(std::move(link));
  }
  for (const schema::Attr& attr : op.fixed()) {
    GF_ASSIGN_OR_RETURN(const AttrCompat fixed, ReadAttr(attr, &other));
    if (!FindNamed(other.attrs, fixed.name) || !fixed.default_value)
      return Invalid("cannot fix attribute {}", fixed.name);
    binding.fixed.Set(fixed.name, *fixed.default_value);
  }
  return absl::OkStatus();
}

absl::Status MirrorCoreOp(const OpDef* core, OpDef& def) {
  if (core == nullptr) return Invalid("`own` needs a core op");
  constexpr schema::AttrType kWide[] = {schema::SCALAR, schema::BOOLEAN, schema::LONG,     schema::FLOAT64,
                                        schema::STRING, schema::LONGS,   schema::FLOAT64S, schema::STRINGS};
  def.fused = true;
  def.binding = {.core = core->name(), .own = true};
  def.compat.inputs = core->compat.inputs;
  def.compat.outputs = core->compat.outputs;
  for (const SlotCompat& slot : def.compat.inputs)
    def.binding.inputs.push_back({.name = slot.name, .slot = IndexOf(def.compat.inputs, slot.name)});
  for (const SlotCompat& slot : def.compat.outputs)
    def.binding.outputs.push_back({.name = slot.name, .slot = IndexOf(def.compat.outputs, slot.name)});
  for (const AttrCompat& attr : core->compat.attrs) {
    def.compat.attrs.push_back({.name = attr.name, .kind = attr.kind, .optional = true});
    def.binding.attrs.push_back(
        {.name = attr.name, .attribute = attr.name, .stored_type = kWide[static_cast<int>(attr.kind)]});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseTextProto(const TextFile& file, protobuf::Message& message, Locations* locations) {
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(locations);
  if (parser.ParseFromString(std::string(file.text), &message)) return absl::OkStatus();
  return Invalid("{}:{}", file.name, error.text);
}

Strings PlacesOf(const TextFile& file, const protobuf::Message& message, const Locations& locations,
                 const std::string& field) {
  const protobuf::FieldDescriptor* descriptor = message.GetDescriptor()->FindFieldByName(field);
  Strings places(message.GetReflection()->FieldSize(message, descriptor));
  for (int i = 0, line = 0; i < std::ssize(places); ++i) {
    line = std::max(line, locations.GetLocation(descriptor, i).line);  // Entries in brackets share one location.
    places[i] = fmt::format("{}:{}", file.name, line + 1);
  }
  return places;
}

std::vector<OpName> NamesOf(const schema::Op& op) {
  std::vector<OpName> names;
  if (op.each().empty()) names.push_back({op.type()});
  for (const std::string& entry : op.each()) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(entry, " -> ");
    names.push_back({sides.first, sides.second});
  }
  for (OpName& name : names) {
    if (name.core.empty()) name.core = op.core() == "*" ? name.type : op.core();
  }
  return names;
}

absl::StatusOr<AttrCompat> ReadAttr(const schema::Attr& attr, const OpCompat* definition) {
  AttrCompat compat{.name = attr.name(), .optional = attr.optional() || attr.ignore()};
  const AttrCompat* defined = definition ? FindNamed(definition->attrs, attr.name()) : nullptr;
  compat.kind = attr.has_type() ? KindOf(attr.type()) : defined ? defined->kind : AttrKind::kAny;
  if (attr.has_default_()) {
    GF_ASSIGN_OR_RETURN(compat.default_value, At(attr.name(), ReadValue(attr.default_(), attr, compat.kind)));
    compat.kind = static_cast<AttrKind>(compat.default_value->index());
  }
  if (attr.has_min()) compat.min = attr.min();
  if (attr.has_max()) compat.max = attr.max();
  for (const std::string& text : attr.one_of()) {
    GF_ASSIGN_OR_RETURN(compat.one_of.emplace_back(), At(attr.name(), ReadValue(text, attr, compat.kind)));
  }
  return compat;
}

absl::StatusOr<OpCompat> ReadCompat(const schema::Op& op, const OpCompat* definition) {
  OpCompat compat;
  for (const schema::Slot& slot : op.def().inputs()) {
    GF_ASSIGN_OR_RETURN(compat.inputs.emplace_back(), ReadSlot(slot));
  }
  for (const schema::Slot& slot : op.def().outputs()) {
    GF_ASSIGN_OR_RETURN(compat.outputs.emplace_back(), ReadSlot(slot));
  }
  for (const schema::Attr& attr : op.def().attrs()) {
    GF_ASSIGN_OR_RETURN(compat.attrs.emplace_back(), ReadAttr(attr, definition));
  }
  for (const schema::Attr& attr : op.extra().attrs()) {
    // With no default to hold, it is treated like any attribute that is not listed.
    if ((!attr.has_default_() && !attr.ignore()) || FindNamed(compat.attrs, attr.name())) continue;
    GF_ASSIGN_OR_RETURN(compat.attrs.emplace_back(), ReadAttr(attr, definition));
    compat.attrs.back().left_default = !attr.ignore();
  }
  for (const std::string& text : op.require()) {
    GF_ASSIGN_OR_RETURN(compat.requirements.emplace_back(), At(Quote(text), ParseExpr(text)));
  }
  compat.min_version = op.min_version();
  if (op.has_max_version()) compat.max_version = op.max_version();
  return compat;
}

absl::StatusOr<OpDef> ReadOpDef(const schema::Op& op, const std::string& dialect, const std::string& type,
                                const OpDef* core) {
  const bool is_core = dialect == "core";
  if (type.empty() || (is_core && Contains(type, '.')))
    return Invalid("an op needs a type, and a core op one with no dot");
  OpDef def{.type = type,
            .doc = op.doc(),
            .opaque_reason = op.opaque(),
            .pure = op.has_pure() ? op.pure() : is_core,
            .commutative = op.commutative(),
            .fused = op.fused(),
            .canonical = op.canonical(),
            .drops_lod = op.drops_lod(),
            .regions = op.regions()};
  GF_ASSIGN_OR_RETURN(def.compat, ReadCompat(op));
  def.compat.op = is_core ? type : dialect + "." + type;
  if (op.own()) GF_RETURN_IF_ERROR(MirrorCoreOp(core, def));
  def.formed_from.assign(op.formed_from().begin(), op.formed_from().end());
  if (op.has_unless_named()) {
    schema::Op limits;
    *limits.mutable_def() = op.unless_named();
    GF_ASSIGN_OR_RETURN(def.unless_named, ReadCompat(limits, &def.compat));
  }
  // Completing a definition by itself finds names that are listed twice or not bound.
  GF_RETURN_IF_ERROR(Complete(def.compat, def.compat, Unmentioned::kFree).status());
  for (const schema::Op& mode : op.mode()) {
    if (!FindNamed(def.compat.attrs, "mode")) return Invalid("it has modes, but no attribute `mode`");
    GF_ASSIGN_OR_RETURN(const OpCompat limits, ReadCompat(mode, &def.compat));
    GF_ASSIGN_OR_RETURN(OpCompat complete, At(mode.type(), Complete(limits, def.compat, Unmentioned::kFree)));
    complete.op = mode.type();
    def.compat.modes.push_back(std::move(complete));
  }
  for (int i = 0; i < op.def().inputs_size(); ++i) {
    if (op.def().inputs(i).sizes()) def.size_inputs.push_back(i);
  }
  for (const schema::Slot& slot : op.def().outputs()) {
    if (slot.unwritten()) def.unwritten_outputs.push_back(slot.name());
  }
  def.result_like = IndexOf(def.compat.inputs, op.result_like());
  if (op.has_result_like() && def.result_like < 0) return Invalid("result_like names no input");
  if (def.commutative && def.compat.inputs.size() != 2) return Invalid("a commutative op has two inputs");
  for (const std::string& text : op.decomposition()) {
    GF_ASSIGN_OR_RETURN(def.decomposition.emplace_back(), At(Quote(text), ParseStatement(text)));
  }
  if (!is_core && !op.own()) GF_RETURN_IF_ERROR(ReadBinding(op, core, def));
  return def;
}

std::vector<RuleSpec> ReadRules(const protobuf::RepeatedPtrField<schema::Rule>& rules, const Strings& places) {
  std::vector<RuleSpec> specs;
  for (int i = 0; i < rules.size(); ++i) {
    const schema::Rule& rule = rules[i];
    const auto or_else = [](const protobuf::RepeatedPtrField<std::string>& names, const char* name) {
      return names.empty() ? Strings{name} : Strings(names.begin(), names.end());
    };
    for (const std::string& format : or_else(rule.formats(), "")) {
      for (const std::string& op : or_else(rule.each(), "OP")) {
        const auto lines = [&](const protobuf::RepeatedPtrField<std::string>& texts) {
          Strings result;
          for (const std::string& text : texts) {
            result.push_back(absl::StrReplaceAll(text, {{"OP(", op + "("}}));
            if (!format.empty()) absl::StrReplaceAll({{"FORMAT.", format + "."}}, &result.back());
          }
          return result;
        };
        specs.push_back({lines(rule.match()), lines(rule.let()), lines(rule.require()), lines(rule.replace()),
                         lines(rule.shared()), rule.exact(), places[i], format});
      }
    }
  }
  return specs;
}

}  // namespace graphfuse
