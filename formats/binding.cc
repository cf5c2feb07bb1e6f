#include "graphfuse/formats/binding.h"

namespace graphfuse {
namespace {

// A literal has no value to show, so it is left out: the checker then takes its slot for absent.
Refusal JudgeNative(const NativeOp& native) {
  OpView view{.attributes = &native.attributes, .version = native.version};
  bool has_literals = false;
  for (const auto& [name, argument] : native.inputs) {
    view.inputs.push_back({name, argument.values});
    has_literals |= argument.literal.has_data();
  }
  for (const auto& [name, values] : native.outputs) view.outputs.push_back({name, values});
  if (!has_literals) return native.def->compat.Judge(view, Doubt::kPasses);
  OpCompat lenient = native.def->compat;
  for (SlotCompat& slot : lenient.inputs) slot.optional |= FindNamed(native.inputs, slot.name) != nullptr;
  return lenient.Judge(view, Doubt::kPasses);
}

// Judges what a lifted op has before it is a node: its attributes, and its operands but for literals and lists.
Refusal JudgeCore(const CoreOp& core) {
  const OpCompat& compat = core.def->compat;
  OpView view{.attributes = &core.attributes, .version = compat.min_version};
  static const Value kOfUnknownType;
  for (size_t i = 0; i < core.inputs.size(); ++i) {
    const Argument& argument = core.inputs[i];
    const bool pending = argument.is_list || argument.literal.has_data();
    view.inputs.push_back(
        {compat.inputs[i].name, pending ? Values{const_cast<Value*>(&kOfUnknownType)} : argument.values});
  }
  return compat.Judge(view, Doubt::kPasses);
}

// An attribute as an operand. Sizes and axes are i64, and other numbers take the dtype of the op's first input,
// if that is known yet.
absl::StatusOr<Tensor> AsOperand(const Attribute& value, const CoreOp& core, int slot) {
  GF_ASSIGN_OR_RETURN(const Tensor tensor, TensorOf(value));
  if (!IsFloat(tensor.dtype())) return tensor;
  const DType dtype = core.inputs[0].type().dtype;
  return tensor.To(Contains(core.def->size_inputs, slot) || dtype == DType::kUnknown ? DType::kF32 : dtype);
}

std::optional<Attribute> AsAttribute(const Tensor& data, AttrKind kind) {
  if (kind == AttrKind::kInts && !IsFloat(data.dtype())) return data.ToVector<int64_t>();
  if (kind == AttrKind::kFloats) return data.ToVector<double>();
  if (data.size() != 1) return std::nullopt;
  if (kind == AttrKind::kInt && !IsFloat(data.dtype())) return data.ToVector<int64_t>()[0];
  // Attributes hold floats, which must lose nothing.
  if (kind == AttrKind::kFloat && data.To(DType::kF32).To(data.dtype()).SameAs(data)) return data.ToVector<double>()[0];
  return std::nullopt;
}

CoreOp CoreOpOf(const Node& node, const OpDef& def) {
  CoreOp core{.def = &def, .attributes = node.attributes(), .node = &node};
  for (OpView::Slot& slot : def.compat.ViewOf(node).inputs) {
    Argument& argument = core.inputs.emplace_back(Argument{std::move(slot.values)});
    const Node* producer = argument.values.size() == 1 ? argument.values[0]->producer() : nullptr;
    if (producer == nullptr || producer->op() != kPackOp) continue;
    argument = {.values = {producer->operands().begin(), producer->operands().end()},
                .is_list = true,
                .fallback = producer->attributes().Get<Ints>("fallback")};
  }
  core.inputs.resize(def.compat.inputs.size());
  return core;
}

}  // namespace

Argument& NativeOp::input(std::string_view name) {
  Input* found = FindNamed(inputs, name);
  return (found ? *found : inputs.emplace_back(Input{name})).argument;
}

Lifted Binder::Lift(std::string_view type, const NativeOp& native) const {
  Lifted lifted;
  bool has_reason = false;  // From a definition of the right version.
  for (const OpDef* def : registry_.FindAll(fmt::format("{}.{}", dialect_, type))) {
    const bool in_version = native.version >= def->compat.min_version && native.version <= def->compat.max_version;
    if (!in_version && !lifted.refusal.empty()) continue;
    lifted.core = {};
    const Refusal why = def->opaque_reason.empty() ? LiftBy(*def, native, lifted.core) : def->opaque_reason;
    if (!why) return {def, std::move(lifted.core)};
    // A hook gives no reason if another definition of the op is the one that applies.
    if (why->empty() || has_reason) continue;
    lifted.refusal = *why;
    has_reason = in_version;
  }
  if (lifted.refusal.empty()) lifted.refusal = "it has no definition";
  return lifted;
}

Refusal Binder::LiftBy(const OpDef& def, NativeOp native, CoreOp& core) const {
  native.def = &def;
  Attributes meaningful;
  for (const auto& [name, value] : native.attributes) {
    const AttrCompat* attr = FindNamed(def.compat.attrs, name);
    if (attr != nullptr) meaningful.Set(name, Coerce(value, attr->kind).value_or(value));
    if (attr == nullptr && !registry_.IsBookkeeping(dialect_, name) && !registry_.IsNeutral(dialect_, name, value))
      meaningful.Set(name, value);
  }
  native.attributes = std::move(meaningful);
  if (Refusal why = JudgeNative(native)) return why;

  const Binding& binding = def.binding;
  core.def = CoreOf(def);
  core.inputs.resize(core.def->compat.inputs.size());
  core.attributes = binding.fixed;
  for (const Binding::Link& link : binding.inputs) {
    if (link.slot < 0 || !core.inputs[link.slot].empty()) continue;
    core.inputs[link.slot] = native.input(link.name);
    core.inputs[link.slot].is_list = link.list && !core.inputs[link.slot].empty();
    if (core.inputs[link.slot].values.size() > 1 && !link.list && link.slot + 1 != std::ssize(core.inputs)) {
      return fmt::format("input {} has several values, and is not the last", link.name);
    }
  }
  for (const Binding::Link& link : binding.attrs) {
    const Attribute* value = def.AttributeOf(native.attributes, link.name);
    if (value != nullptr && !link.attribute.empty()) core.attributes.Set(link.attribute, *value);
    if (value == nullptr || link.slot < 0 || !core.inputs[link.slot].empty()) continue;
    absl::StatusOr<Tensor> operand = AsOperand(*value, core, link.slot);
    if (!operand.ok()) return fmt::format("attribute {}: {}", link.name, MessageOf(operand.status()));
    core.inputs[link.slot].literal = *std::move(operand);
  }
  const Hook* hook = FindNamed(hooks_, binding.hook);
  if (!binding.hook.empty() && hook == nullptr)
    return fmt::format("its definition names the unknown hook {}", Quote(binding.hook));
  if (Refusal why = hook && hook->lift ? hook->lift(native, core) : std::nullopt) return why;
  core.attributes = core.def->Normalize(core.attributes);
  return JudgeCore(core);
}

Values Binder::OperandsOf(const CoreOp& core, Rewriter& rewriter, Region& region, const Provenance& provenance) {
  Values operands;
  for (const Argument& argument : core.inputs) {
    if (argument.is_list) {
      const Attributes attributes =
          argument.fallback.empty() ? Attributes() : Attributes{{"fallback", argument.fallback}};
      operands.push_back(rewriter.Append(region, {kPackOp, argument.values, attributes, 1, {}, provenance})->result());
    } else if (argument.values.empty()) {
      operands.push_back(argument.literal.has_data() ? rewriter.AddConstant(argument.literal) : nullptr);
    } else {
      operands.insert(operands.end(), argument.values.begin(), argument.values.end());
    }
  }
  return operands;
}

absl::StatusOr<NativeOp> Binder::Lower(const Node& node, const OpDef& def, int64_t version) const {
  const Binding& binding = def.binding;
  CoreOp core = CoreOpOf(node, *CoreOf(def));
  NativeOp native{.def = &def, .version = version};
  for (const auto& [name, value] : binding.fixed) {
    const Attribute* actual = core.def->AttributeOf(core.attributes, name);
    if (actual == nullptr || *actual != value) return Invalid("{} needs {} to be {}", def.type, name, ToString(value));
    core.attributes.Erase(name);
  }
  for (const Binding::Link& link : binding.attrs) {
    if (!link.attribute.empty()) {
      const Attribute* value =
          binding.own ? core.attributes.Find(link.attribute) : core.def->AttributeOf(core.attributes, link.attribute);
      if (value != nullptr) native.attributes.Set(link.name, *value);
      core.attributes.Erase(link.attribute);
    } else if (const Tensor* data = link.slot >= 0 ? core.inputs[link.slot].data() : nullptr) {
      std::optional<Attribute> value = AsAttribute(*data, FindNamed(def.compat.attrs, link.name)->kind);
      if (!value) continue;
      native.attributes.Set(link.name, *std::move(value));
      core.inputs[link.slot] = {};
    }
  }
  for (const Binding::Link& link : binding.inputs) {
    if (link.slot < 0 || core.inputs[link.slot].empty() || core.inputs[link.slot].is_list != link.list) continue;
    native.inputs.push_back({link.name, std::exchange(core.inputs[link.slot], {})});
  }
  std::vector<bool> placed(node.results().size());
  for (const Binding::Link& link : binding.outputs) {
    const SlotCompat& slot = *FindNamed(def.compat.outputs, link.name);
    Values values;
    for (int i = link.slot; i >= 0 && i < std::ssize(placed) && (i == link.slot || slot.variadic); ++i) {
      values.push_back(node.result(i));
      placed[i] = true;
    }
    const bool unused = std::ranges::all_of(values, [](const Value* value) { return value->uses().empty(); });
    if (!slot.optional || !unused) native.outputs.push_back({link.name, std::move(values)});
  }
  const Hook* hook = FindNamed(hooks_, binding.hook);
  Refusal why = hook && hook->lower ? hook->lower(core, native) : std::nullopt;
  for (size_t i = 0; !why && i < core.inputs.size(); ++i) {
    if (!core.inputs[i].empty()) why = fmt::format("it has no place for this {}", core.def->compat.inputs[i].name);
  }
  for (const Value* result : node.results()) {
    if (!why && !placed[result->result_index()] && !result->uses().empty())
      why = fmt::format("it has no result {}", result->result_index());
  }
  if (const Attributes left = core.def->Normalize(core.attributes); !why && !left.empty())
    why = "it has no place for " + left.ToString();
  if (!why) why = JudgeNative(native);
  if (why) return Invalid("{}: {}", def.type, *why);
  return native;
}

}  // namespace graphfuse
