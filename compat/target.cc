#include "graphfuse/compat/target.h"

#include <filesystem>

#include "graphfuse/compat/schema_reader.h"

namespace graphfuse {
namespace {

std::optional<std::string> TargetNameOf(const TextFile& file) {
  if (!file.name.starts_with("op_defs/targets/")) return std::nullopt;
  return std::filesystem::path(file.name).stem();
}

template <typename Items>
void AddUnnamed(const Items& defaults, Items& named) {
  for (const auto& item : defaults) {
    if (!FindNamed(named, item.name)) named.push_back(item);
  }
}

absl::StatusOr<std::optional<OpCompat>> ReadLimits(const schema::Op& op, const std::string& type,
                                                   const OpRegistry& registry) {
  const OpDef* def = registry.Find(type);
  if (def == nullptr) {
    // A format's op that rules only create needs no definition, but then it can have no limits.
    if (Contains(type, '.') && !op.has_def() && op.require().empty()) return std::nullopt;
    return UnknownName("op", type, registry.Names());
  }
  GF_ASSIGN_OR_RETURN(OpCompat limits, ReadCompat(op, &def->compat));
  AddUnnamed(def->unless_named.inputs, limits.inputs);
  AddUnnamed(def->unless_named.attrs, limits.attrs);
  GF_ASSIGN_OR_RETURN(OpCompat complete, Complete(limits, def->compat, Unmentioned::kFree));
  return std::optional(std::move(complete));
}

}  // namespace

Refusal AnyFormat::CheckWritable(const Node& node, bool fused) const {
  const OpDef* def = registry_.Find(node.op());
  if (fused || node.is_opaque() || (def && !def->fused)) return std::nullopt;
  return "it is no standard op";
}

absl::StatusOr<Target> Target::Parse(const TextFile& file, const OpRegistry& registry) {
  Locations locations;
  GF_ASSIGN_OR_RETURN(const schema::Target parsed, ParseSchemaFile<schema::Target>(file, &locations));
  if (parsed.name().empty()) return Invalid("{}: a target needs a name", file.name);
  Target target;
  target.name_ = parsed.name();
  target.doc_ = parsed.doc();
  target.formats_.assign(parsed.formats().begin(), parsed.formats().end());
  target.lowering_rules_ = ReadRules(parsed.lower(), PlacesOf(file, parsed, locations, "lower"));
  target.file_ = file.name;
  target.wanted_passes_.assign(parsed.wants().begin(), parsed.wants().end());
  for (const schema::Runtimes& runtimes : parsed.loaded_by())
    target.runtimes_[runtimes.format()].assign(runtimes.names().begin(), runtimes.names().end());
  const Strings places = PlacesOf(file, parsed, locations, "op");
  for (int i = 0; i < parsed.op_size(); ++i) {
    const schema::Op& op = parsed.op(i);
    for (const OpName& name : NamesOf(op)) {
      GF_ASSIGN_OR_RETURN(std::optional<OpCompat> limits,
                          At(fmt::format("{}: op {}", places[i], name.type), ReadLimits(op, name.type, registry)));
      target.ops_[name.type].push_back(
          {std::move(limits), {op.formats().begin(), op.formats().end()}, op.lowered(), op.lacking(), places[i]});
      target.stepping_stones_.insert(op.formed_from().begin(), op.formed_from().end());
      if (const OpDef* def = op.lacking() ? nullptr : registry.Find(name.type))
        target.stepping_stones_.insert(def->formed_from.begin(), def->formed_from.end());
    }
  }
  return target;
}

absl::StatusOr<TextFile> Target::BuiltInFile(std::string_view name) {
  for (const TextFile& file : BuiltInDefinitionFiles()) {
    if (TargetNameOf(file) == name) return file;
  }
  return Invalid("unknown target {}; the targets are {}", Quote(name), Join(BuiltInNames()));
}

absl::StatusOr<Target> Target::BuiltIn(std::string_view name, const OpRegistry& registry) {
  GF_ASSIGN_OR_RETURN(const TextFile file, BuiltInFile(name));
  return Parse(file, registry);
}

Strings Target::BuiltInNames() {
  Strings names;
  for (const TextFile& file : BuiltInDefinitionFiles()) {
    if (std::optional<std::string> name = TargetNameOf(file)) names.push_back(*std::move(name));
  }
  return names;
}

Strings Target::LoadedBy(std::string_view format) const {
  const auto found = runtimes_.find(format);
  return found == runtimes_.end() ? Strings() : found->second;
}

std::string Target::PlaceOf(std::string_view op) const {
  const auto listed = ops_.find(op);
  return listed == ops_.end() ? file_ + ":1" : listed->second.front().place;
}

Refusal Target::JudgeEntries(const Node& node, const FormatLimits& format, bool lowered_too,
                             absl::FunctionRef<bool(const Value&)> is_used) const {
  Refusal limit;
  if (const auto listed = ops_.find(node.op()); listed != ops_.end()) {
    for (const Entry& entry : listed->second) {
      if ((!entry.formats.empty() && !Contains(entry.formats, format.name())) || (entry.lowered && !lowered_too))
        continue;
      if (entry.lacking) return "the target lists it as lacking";
      if (!entry.limits) return std::nullopt;
      OpView view = entry.limits->ViewOf(node);
      for (size_t i = 0; i < view.outputs.size(); ++i) {
        if (view.outputs[i].values.empty() && is_used(*node.result(i))) view.outputs[i].values = {node.result(i)};
      }
      limit = entry.limits->Judge(view);
      if (!limit && !entry.lowered) limit = format.CheckWritable(node, true);
      if (!limit) return std::nullopt;
    }
  }
  const Refusal standard = format.CheckWritable(node, false);
  return standard && limit ? limit : standard;
}

Refusal Target::Judge(const Node& node, const FormatLimits& format,
                      absl::FunctionRef<bool(const Value&)> is_used) const {
  return JudgeEntries(node, format, /*lowered_too=*/true, is_used);
}

Refusal Target::Judge(const Node& node, const FormatLimits& format) const {
  return JudgeEntries(node, format, /*lowered_too=*/false, [](const Value&) { return false; });
}

}  // namespace graphfuse
