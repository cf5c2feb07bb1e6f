#include "graphfuse/compat/target.h"

#include <filesystem>

#include "graphfuse/compat/schema_reader.h"

namespace graphfuse {
namespace {

std::optional<std::string> TargetNameOf(const TextFile& file) {
  if (!file.name.starts_with("op_defs/targets/")) return std::nullopt;
  return std::filesystem::path(file.name).stem();
}

absl::StatusOr<std::optional<OpCompat>> ReadLimits(const schema::Op& op, const std::string& type,
                                                   const OpRegistry& registry) {
  const OpDef* def = registry.Find(type);
  if (def == nullptr) {
    // A format's op that rules only create needs no definition, but then it can have no limits.
    if (Contains(type, '.') && !op.has_def() && op.require().empty()) return std::nullopt;
    return UnknownName("op", type, registry.Names());
  }
  GF_ASSIGN_OR_RETURN(const OpCompat limits, ReadCompat(op, &def->compat));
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
  GF_ASSIGN_OR_RETURN(const schema::Target parsed, ParseSchemaFile<schema::Target>(file));
  if (parsed.name().empty()) return Invalid("{}: a target needs a name", file.name);
  Target target;
  target.name_ = parsed.name();
  target.doc_ = parsed.doc();
  target.formats_.assign(parsed.formats().begin(), parsed.formats().end());
  if (!parsed.lower().empty()) target.lowering_rules_ = ReadRules(parsed.lower(), PlacesOf(file, parsed, "lower"));
  for (int i = 0; i < parsed.op_size(); ++i) {
    const schema::Op& op = parsed.op(i);
    for (const OpName& name : NamesOf(op)) {
      absl::StatusOr<std::optional<OpCompat>> limits = ReadLimits(op, name.type, registry);
      if (!limits.ok())
        return At(fmt::format("{}: op {}", PlacesOf(file, parsed, "op")[i], name.type), limits.status());
      target.ops_[name.type].push_back({*std::move(limits), {op.formats().begin(), op.formats().end()}});
    }
  }
  return target;
}

absl::StatusOr<Target> Target::BuiltIn(std::string_view name, const OpRegistry& registry) {
  for (const TextFile& file : BuiltInDefinitionFiles()) {
    if (TargetNameOf(file) == name) return Parse(file, registry);
  }
  return Invalid("unknown target {}; the targets are {}", Quote(name), Join(BuiltInNames()));
}

Strings Target::BuiltInNames() {
  Strings names;
  for (const TextFile& file : BuiltInDefinitionFiles()) {
    if (std::optional<std::string> name = TargetNameOf(file)) names.push_back(*std::move(name));
  }
  return names;
}

Refusal Target::Judge(const Node& node, const FormatLimits& format,
                      absl::FunctionRef<bool(const Value&)> is_used) const {
  Refusal limit;
  if (const auto listed = ops_.find(node.op()); listed != ops_.end()) {
    for (const auto& [limits, formats] : listed->second) {
      if (!formats.empty() && !Contains(formats, format.name())) continue;
      if (!limits) return std::nullopt;
      OpView view = limits->ViewOf(node);
      for (size_t i = 0; i < view.outputs.size(); ++i) {
        if (view.outputs[i].values.empty() && is_used(*node.result(i))) view.outputs[i].values = {node.result(i)};
      }
      limit = limits->Judge(view);
      if (!limit) limit = format.CheckWritable(node, true);
      if (!limit) return std::nullopt;
    }
  }
  const Refusal standard = format.CheckWritable(node, false);
  return standard && limit ? limit : standard;
}

Refusal Target::Judge(const Node& node, const FormatLimits& format) const {
  return Judge(node, format, [](const Value&) { return false; });
}

}  // namespace graphfuse
