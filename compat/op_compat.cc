#include "graphfuse/compat/op_compat.h"

#include <numeric>

#include "graphfuse/ir/functions.h"

namespace graphfuse {
namespace {

constexpr std::string_view kKindNames[] = {"anything",          "a bool",           "an integer",
                                           "a number",          "a string",         "a list of integers",
                                           "a list of numbers", "a list of strings"};

Refusal JudgeValue(const SlotCompat& slot, const Value& value, Doubt doubt) {
  const Type& type = value.type();
  if (slot.constant && !value.is_constant()) return "is not a constant";
  const bool strict = doubt == Doubt::kRefuses;
  if (!slot.dtypes.empty() && !Contains(slot.dtypes, type.dtype) && (strict || type.dtype != DType::kUnknown)) {
    return fmt::format("is {}, not one of {}", NameOf(type.dtype), Join(slot.dtypes, NameOf));
  }
  if (slot.min_rank == 0 && slot.max_rank == kMaxRank) return std::nullopt;
  if (!type.has_rank()) return strict ? Refusal("has an unknown rank") : std::nullopt;
  if (type.rank() < slot.min_rank) return fmt::format("is {}, below rank {}", type.ToString(), slot.min_rank);
  if (type.rank() > slot.max_rank) return fmt::format("is {}, above rank {}", type.ToString(), slot.max_rank);
  return std::nullopt;
}

Refusal JudgeSlots(std::span<const SlotCompat> slots, std::span<const OpView::Slot> given, bool inputs, Doubt doubt) {
  const std::string_view side = inputs ? "input" : "output";
  for (const OpView::Slot& each : given) {
    const SlotCompat* slot = FindNamed(slots, each.name);
    if (!each.values.empty() && (slot == nullptr || slot->absent)) {
      return fmt::format("{} {} must be {}", side, SpellName(each.name), inputs ? "absent" : "unused");
    }
  }
  for (const SlotCompat& slot : slots) {
    const OpView::Slot* each = FindNamed(given, slot.name);
    if (each == nullptr || each->values.empty()) {
      if (inputs && !slot.optional && !slot.absent) return fmt::format("input {} is missing", slot.name);
      continue;
    }
    if (each->values.size() > 1 && !slot.variadic) return fmt::format("{} {} takes one value", side, slot.name);
    for (const Value* value : each->values) {
      if (value == nullptr && inputs) return fmt::format("input {} has a gap", slot.name);
      if (value == nullptr) continue;
      if (Refusal why = JudgeValue(slot, *value, doubt)) return fmt::format("{} {} {}", side, slot.name, *why);
    }
  }
  return std::nullopt;
}

bool InRange(const AttrCompat& attr, const Attribute& value) {
  const auto fits = [&](double number) { return !(number < attr.min || number > attr.max); };
  if (const auto* whole = std::get_if<int64_t>(&value)) return fits(static_cast<double>(*whole));
  if (const auto* real = std::get_if<double>(&value)) return fits(*real);
  if (const auto* ints = std::get_if<Ints>(&value)) return std::ranges::all_of(*ints, fits);
  if (const auto* floats = std::get_if<Floats>(&value)) return std::ranges::all_of(*floats, fits);
  return true;
}

Refusal JudgeAttr(const AttrCompat& attr, const Attribute* given) {
  if (given == nullptr && !attr.default_value) return attr.optional ? std::nullopt : Refusal("is missing");
  const std::optional<Attribute> coerced = given ? Coerce(*given, attr.kind) : std::nullopt;
  if (given && !coerced) return fmt::format("is {}, not {}", ToString(*given), kKindNames[static_cast<int>(attr.kind)]);
  const Attribute& value = given ? *coerced : *attr.default_value;
  if (attr.left_default && value != attr.default_value) {
    return fmt::format("is {}, not {}", ToString(value), attr.default_value ? ToString(*attr.default_value) : "absent");
  }
  if (!InRange(attr, value)) return fmt::format("is {}, outside [{}, {}]", ToString(value), attr.min, attr.max);
  if (!attr.one_of.empty() && !Contains(attr.one_of, value)) {
    const std::string allowed = Join(attr.one_of, [](const Attribute& each) { return ToString(each); });
    return fmt::format("is {}, not {}{}", ToString(value), attr.one_of.size() > 1 ? "one of " : "", allowed);
  }
  return std::nullopt;
}

template <typename Slots, typename Keep>
void Distribute(const std::vector<SlotCompat>& slots, std::span<Value* const> values, Slots& view, Keep keep) {
  for (size_t i = 0; i < values.size(); ++i) {
    const bool continues = i >= slots.size() && !slots.empty() && slots.back().variadic;
    if (!continues) view.push_back({i < slots.size() ? std::string_view(slots[i].name) : "beyond the last"});
    if ((i + 1 >= slots.size() && !slots.empty() && slots.back().variadic) || keep(values[i])) {
      view.back().values.push_back(values[i]);
    }
  }
}

void BindSlots(const std::vector<SlotCompat>& slots, std::span<const OpView::Slot> given, Scope& scope) {
  for (const SlotCompat& slot : slots) {
    const OpView::Slot* each = FindNamed(given, slot.name);
    const Values values = each ? each->values : Values();
    scope.Bind(slot.name, slot.variadic    ? Term::List(values.begin(), values.end())
                          : values.empty() ? Term()
                                           : values[0]);
  }
}

template <typename Items>
Strings NamesIn(const Items& items) {
  Strings names;
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

template <typename Items>
absl::Status CheckListed(std::string_view what, const Items& limits, const Items& defined) {
  for (const auto& item : limits) {
    if (!FindNamed(defined, item.name)) return UnknownName(what, item.name, NamesIn(defined));
    if (FindNamed(limits, item.name) != &item) return Invalid("{} {} is listed twice", what, item.name);
  }
  return absl::OkStatus();
}

std::vector<SlotCompat> CompleteSlots(const std::vector<SlotCompat>& limits, const std::vector<SlotCompat>& defined,
                                      bool unmentioned_absent) {
  std::vector<SlotCompat> slots;
  for (const SlotCompat& slot : defined) {
    const SlotCompat* limit = FindNamed(limits, slot.name);
    slots.push_back(limit ? *limit : SlotCompat{slot.name, slot.optional, false, slot.optional && unmentioned_absent});
    slots.back().variadic = slot.variadic;
  }
  return slots;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      diagonal = std::exchange(row[j + 1], std::min({row[j] + 1, row[j + 1] + 1, diagonal + (c != b[j])}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<Attribute> Coerce(const Attribute& value, AttrKind kind) {
  // Attribute lists its alternatives in AttrKind's order.
  if (kind == AttrKind::kAny || value.index() == static_cast<size_t>(kind)) return value;
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    if (kind == AttrKind::kFloat) return static_cast<double>(*whole);
    if (kind == AttrKind::kBool && (*whole == 0 || *whole == 1)) return *whole == 1;
  }
  if (const auto* flag = std::get_if<bool>(&value); flag && kind == AttrKind::kInt) return int64_t{*flag};
  if (const auto* ints = std::get_if<Ints>(&value)) {
    if (kind == AttrKind::kFloats) return Floats(ints->begin(), ints->end());
    if (kind == AttrKind::kStrings && ints->empty()) return Strings();
  }
  return std::nullopt;
}

OpCompat::SlotBuilder OpCompat::AddInput(std::string name) {
  return {*this, inputs.emplace_back(SlotCompat{std::move(name)})};
}

OpCompat::SlotBuilder OpCompat::AddOutput(std::string name) {
  return {*this, outputs.emplace_back(SlotCompat{std::move(name)})};
}

OpCompat::AttrBuilder OpCompat::AddAttr(std::string name) {
  return {*this, attrs.emplace_back(AttrCompat{std::move(name)})};
}

OpCompat& OpCompat::Require(Expr condition) {
  requirements.push_back(std::move(condition));
  return *this;
}

OpCompat& OpCompat::HasVersion(int64_t min, int64_t max) {
  min_version = min;
  max_version = max;
  return *this;
}

Refusal OpCompat::Judge(const OpView& view, Doubt doubt) const {
  if (view.version < min_version || view.version > max_version) {
    return fmt::format("version {} is outside the known ones", view.version);
  }
  if (Refusal why = JudgeSlots(inputs, view.inputs, true, doubt)) return why;
  if (Refusal why = JudgeSlots(outputs, view.outputs, false, doubt)) return why;
  for (const auto& [name, value] : *view.attributes) {
    if (!FindNamed(attrs, name)) return fmt::format("attribute {} is not understood", SpellName(name));
  }
  for (const AttrCompat& attr : attrs) {
    if (Refusal why = JudgeAttr(attr, view.attributes->Find(attr.name)))
      return fmt::format("attribute {} {}", attr.name, *why);
  }
  for (const OpCompat& mode : modes) {
    const Attribute* given = view.attributes->Find("mode");
    if ((given ? *given : FindNamed(attrs, "mode")->default_value) != Attribute(mode.op)) continue;
    if (Refusal why = mode.Judge(view, doubt)) return fmt::format("in mode {}, {}", mode.op, *why);
  }
  if (requirements.empty()) return std::nullopt;
  Scope scope;
  Bind(view, scope);
  for (const Expr& condition : requirements) {
    const absl::StatusOr<Term> result = scope.Evaluate(condition);
    const Truth truth = result.ok() ? result->IsTrue() : Truth::kNo;
    if (truth == Truth::kNo || (truth == Truth::kUnknown && doubt == Doubt::kRefuses))
      return scope.ExplainFailure(condition);
  }
  return std::nullopt;
}

OpView OpCompat::ViewOf(std::span<Value* const> operands, std::span<Value* const> results,
                        const Attributes& attributes) const {
  OpView view{.attributes = &attributes, .version = min_version};
  Distribute(inputs, operands, view.inputs, [](const Value* value) { return value != nullptr; });
  Distribute(outputs, results, view.outputs, [](const Value* value) { return !value->uses().empty(); });
  return view;
}

void OpCompat::Bind(const OpView& view, Scope& scope) const {
  BindSlots(outputs, view.outputs, scope);
  BindSlots(inputs, view.inputs, scope);
  for (const AttrCompat& attr : attrs) {
    const Attribute* given = view.attributes->Find(attr.name);
    const std::optional<Attribute> value = given ? Coerce(*given, attr.kind) : attr.default_value;
    scope.Bind(attr.name, value ? Term::Of(*value) : Term());
  }
}

absl::StatusOr<OpCompat> Complete(const OpCompat& limits, const OpCompat& definition, Unmentioned unmentioned) {
  GF_RETURN_IF_ERROR(CheckListed("input", limits.inputs, definition.inputs));
  GF_RETURN_IF_ERROR(CheckListed("output", limits.outputs, definition.outputs));
  GF_RETURN_IF_ERROR(CheckListed("attribute", limits.attrs, definition.attrs));
  const bool closed = unmentioned == Unmentioned::kAbsentOrDefault;
  OpCompat complete(definition.op);
  complete.inputs = CompleteSlots(limits.inputs, definition.inputs, closed);
  complete.outputs = CompleteSlots(limits.outputs, definition.outputs, false);
  for (const AttrCompat& defined : definition.attrs) {
    const AttrCompat* limit = FindNamed(limits.attrs, defined.name);
    AttrCompat& attr =
        complete.attrs.emplace_back(limit ? *limit : AttrCompat{.name = defined.name, .left_default = closed});
    if (attr.kind != AttrKind::kAny && attr.kind != defined.kind) {
      return Invalid("attribute {} is {}", attr.name, kKindNames[static_cast<int>(defined.kind)]);
    }
    attr.kind = defined.kind;
    attr.default_value = defined.default_value;
    attr.optional = defined.optional;
    for (Attribute& allowed : attr.one_of) {
      if (Refusal why = JudgeAttr(defined, &allowed)) return Invalid("attribute {} {}", attr.name, *why);
      allowed = *Coerce(allowed, attr.kind);
    }
  }
  for (const Expr& condition : limits.requirements) {
    GF_RETURN_IF_ERROR(CheckNames(condition, NamesOf(definition), [](const std::string&) { return false; }));
    complete.Require(condition);
  }
  return complete;
}

absl::Status CheckNames(const Expr& expr, const Strings& bound,
                        absl::FunctionRef<bool(const std::string&)> is_callable) {
  absl::Status status;
  expr.Walk([&](const Expr& part) {
    if (part.kind == Expr::Kind::kName && !Contains(bound, part.name))
      status.Update(UnknownName("name", part.name, bound));
    if (part.kind != Expr::Kind::kCall) return;
    const BuiltIn* function = FindBuiltIn(part.name);
    if (function == nullptr && !is_callable(part.name)) status.Update(UnknownName("function or op", part.name, {}));
    if (function != nullptr && function->arity != std::ssize(part.operands)) {
      status.Update(Invalid("{} takes {} arguments", part.name, function->arity));
    }
  });
  return status;
}

Strings NamesOf(const OpCompat& compat) {
  Strings names = NamesIn(compat.inputs);
  for (const Strings& more : {NamesIn(compat.outputs), NamesIn(compat.attrs)})
    names.insert(names.end(), more.begin(), more.end());
  return names;
}

absl::Status UnknownName(std::string_view what, std::string_view name, const Strings& valid) {
  const auto distance = [&](const std::string& other) { return EditDistance(name, other); };
  const auto nearest = std::ranges::min_element(valid, {}, distance);
  const bool close = nearest != valid.end() && distance(*nearest) <= std::max<size_t>(1, nearest->size() / 2);
  return Invalid("unknown {} {}{}", what, Quote(name),
                 close ? fmt::format(" (did you mean {}?)", Quote(*nearest)) : "");
}

}  // namespace graphfuse
