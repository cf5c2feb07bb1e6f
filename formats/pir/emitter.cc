#include "graphfuse/formats/pir/emitter.h"

#include "graphfuse/formats/pir/constants.h"
#include "graphfuse/formats/pir/tagged.h"
#include "graphfuse/ir/names.h"

namespace graphfuse::pir {
namespace {

using Members = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Appends the object with some of its members replaced.
void AppendWith(const Json& object, Members replaced, std::string& text) {
  char separator = '{';
  for (const auto& member : std::span(&*object.MemberBegin(), object.MemberCount())) {
    const auto* other = std::ranges::find(replaced, TextOf(member.name), &Members::value_type::first);
    text += std::exchange(separator, ',');
    if (other == replaced.end()) {
      text.append(Dump(member.name)).append(":").append(Dump(member.value));
    } else {
      text.append("\"").append(other->first).append("\":").append(other->second);
    }
  }
  text += '}';
}

// Separates the next op from those in the block.
std::string& Continue(std::string& block) { return block.empty() ? block : block += ','; }

template <typename Range, typename Spell>
std::string SpellList(const Range& range, Spell spell) {
  return "[" + Join(range, spell, ",") + "]";
}

std::string SpellResult(const Ref& ref) { return fmt::format(R"({{"%":{},"TT":{}}})", ref.id, ref.type); }

std::string SpellRegion(int64_t number, const Refs& arguments, std::string_view ops) {
  const auto spell = [](const Ref& ref) { return fmt::format(R"({{"#":{},"TT":{}}})", ref.id, ref.type); };
  return fmt::format(R"({{"#":"region_{0}","blocks":[{{"#":"block_{0}","args":{1},"ops":[{2}]}}]}})", number,
                     SpellList(arguments, spell), ops);
}

}  // namespace

void Emitter::Add(const OpText& op, std::string& block) const {
  const std::string operands =
      SpellList(op.operands, [](const Ref& ref) { return fmt::format(R"({{"%":{}}})", ref.id); });
  const std::string results = SpellList(op.results, SpellResult), regions = SpellList(op.regions, std::identity());
  Continue(block);
  if (op.original != nullptr) {
    return AppendWith(*op.original->json,
                      {{"#", DumpString(op.tag)}, {"I", operands}, {"O", results}, {"regions", regions}}, block);
  }
  block += fmt::format(R"({{"#":"{}","A":[{}],"I":{},"O":{})", op.tag, op.attributes, operands, results);
  if (MemberOf(MemberOf(envelope_.program.document, "base_code"), "trainable").IsTrue()) {
    std::string flags = op.results.empty() ? "" : SpellFlags("stop_gradient", op.results.size());
    if (op.tag == "1.fetch") flags.insert(0, SpellFlags("persistable", 1) + ",");
    block += fmt::format(R"(,"OA":[{}])", flags);
  }
  block += op.regions.empty() ? "}" : fmt::format(R"(,"regions":{}}})", regions);
}

Ref Emitter::Add(std::string_view tag, Refs operands, std::string type) {
  Ref result = NewResult(std::move(type));
  Add({.tag = tag, .operands = std::move(operands), .results = {result}});
  return result;
}

std::string Emitter::CloseBlock(const Refs& arguments, bool exists) {
  const std::string ops = std::move(blocks_.back());
  blocks_.pop_back();
  ++regions_;
  return exists ? SpellRegion(regions_, arguments, ops) : fmt::format(R"({{"#":"region_{}","blocks":[]}})", regions_);
}

Ref Emitter::Combine(Refs items) {
  Strings types;
  for (const Ref& item : items) types.push_back(item.type);
  return Add("0.combine", std::move(items), SpellListType(types));
}

Ref Emitter::Parameter(const Value& value) {
  const Op* op = envelope_.parameters.at(&value);
  auto& [ref, original] = parameters_[std::string(ParameterName(*op))];
  if (std::exchange(original, op) == nullptr) ref = NewResult(Dump(*envelope_.program.values[op->results[0]].type));
  return ref;
}

bool Emitter::IsMadeForEachUse(const Value* value, const Tensor* data) const {
  return !envelope_.parameters.contains(value) && IsBrief(*data);
}

Ref Emitter::Constant(const Value* value, const Tensor* data, bool on_host, std::string type) {
  if (envelope_.parameters.contains(value)) return Parameter(*value);
  if (const auto found = shared_.find(value); found != shared_.end()) return found->second;
  const bool is_brief = IsBrief(*data);
  Ref ref = NewResult(is_brief && !type.empty() ? std::move(type) : SpellType(data->type()));
  if (!is_brief && envelope_.weights.can_change()) {
    new_weights_.emplace_back(ref, *data);
  } else {
    ConstantOp op = SpellConstant(*data, on_host);
    Add({.tag = op.tag, .attributes = std::move(op.attributes), .results = {ref}},
        is_brief ? blocks_.back() : prologue_);
  }
  if (!is_brief && value != nullptr) shared_[value] = ref;
  return ref;
}

// New weights take the first free names in the order of their use. So one that a second run makes again, such as a
// convolution's bias, gets the name that it had.
std::string Emitter::SpellParameters() {
  NamePool names;
  for (const auto& [name, parameter] : parameters_) {
    names.Claim(name);
    if (IsPersistable(*parameter.second)) weights_[name] = envelope_.weights.by_name.at(name);
  }
  // Users pass the file of weights to Paddle, which refuses an empty one.
  if (weights_.empty() && new_weights_.empty() && envelope_.weights.can_change()) {
    const Tensor placeholder = Tensor::Vector<float>({0});
    new_weights_.emplace_back(NewResult(SpellType(placeholder.type())), placeholder);
  }
  for (const auto& [ref, data] : new_weights_) {
    const std::string name = names.Fresh("folded");
    parameters_[name] = {ref, nullptr};
    weights_[name] = {.data = data};
  }
  std::string text;
  for (const auto& [name, parameter] : parameters_) {
    const auto& [ref, original] = parameter;
    if (original != nullptr) {
      AppendWith(*original->json, {{"O", SpellResult(ref)}}, Continue(text));
    } else {
      Continue(text) +=
          fmt::format(R"({{"#":"p","A":[0,1,1,"{}"],"DA":[],"O":{},"OA":[1,1,0],"QA":[]}})", name, SpellResult(ref));
    }
  }
  return text;
}

Pieces Emitter::Finish(std::vector<const Value*> unused) {
  std::ranges::sort(unused, {}, [&](const Value* value) { return ParameterName(*envelope_.parameters.at(value)); });
  for (const Value* value : unused) Parameter(*value);
  // The ops are most of the file, so they are not copied into the text around them. A NUL, which JSON cannot hold,
  // marks their place.
  const std::string mark(1, '\0');
  std::string frame;
  AppendWith(envelope_.program.document, {{"program", fmt::format(R"({{"regions":[{}]}})", SpellRegion(0, {}, mark))}},
             frame);
  std::string first = SpellParameters();
  if (!prologue_.empty()) Continue(first) += prologue_;
  Pieces pieces;
  pieces.emplace_back(frame.substr(0, frame.find(mark)) + Continue(first));
  pieces.emplace_back(std::move(blocks_[0]));
  pieces.emplace_back(frame.substr(frame.find(mark) + 1));
  return pieces;
}

}  // namespace graphfuse::pir
