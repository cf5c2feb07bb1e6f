#include "graphfuse/compat/registry.h"

#include "graphfuse/compat/schema_reader.h"

namespace graphfuse {
namespace {

template <typename Map>
auto* FindIn(const Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

absl::Status OpRegistry::AddBuiltIn(std::string_view dialect) {
  if (dialects_.contains(dialect)) return absl::OkStatus();
  const size_t first = definitions_.size();
  const std::string folder = fmt::format("op_defs/{}/", dialect);
  for (const TextFile& file : BuiltInDefinitionFiles()) {
    if (file.name.starts_with(folder)) GF_RETURN_IF_ERROR(Add(file));
  }
  for (size_t i = first; i < definitions_.size(); ++i) GF_RETURN_IF_ERROR(CheckDecomposition(definitions_[i]));
  return absl::OkStatus();
}

absl::Status OpRegistry::Add(const TextFile& file) {
  GF_ASSIGN_OR_RETURN(schema::OpFile parsed, ParseSchemaFile<schema::OpFile>(file));
  const std::string dialect_name = parsed.has_dialect() ? parsed.dialect() : "paddle";
  const int listed = parsed.op_size();
  if (parsed.has_type() || parsed.has_def()) {
    schema::Op& op = *parsed.add_op();
    op.set_type(parsed.type());
    *op.mutable_def() = parsed.def();
    *op.mutable_extra() = parsed.extra();
  }
  Dialect& dialect = dialects_[dialect_name];
  dialect.bookkeeping.insert(parsed.bookkeeping().begin(), parsed.bookkeeping().end());
  for (const schema::Attr& attr : parsed.neutral()) {
    GF_ASSIGN_OR_RETURN(dialect.neutral[attr.name()], At(file.name, ReadAttr(attr)));
  }
  const auto add = [&](const schema::Op& op, const OpName& name) -> absl::Status {
    const OpDef* core = name.core.empty() ? nullptr : Find(name.core);
    if (!name.core.empty() && core == nullptr) return UnknownName("core op", name.core, Names());
    GF_ASSIGN_OR_RETURN(OpDef read, ReadOpDef(op, dialect_name, name.type, core));
    if (dialect_name == "core" && Find(read.name())) return Invalid("is already defined");
    // Built-in files refer to each other, so AddBuiltIn checks theirs at the end.
    if (!file.name.starts_with("op_defs/")) GF_RETURN_IF_ERROR(CheckDecomposition(read));
    const OpDef& def = definitions_.emplace_back(std::move(read));
    by_name_[def.name()].push_back(&def);
    if (!def.binding.read_only && def.opaque_reason.empty())
      dialect.bindings[core ? core->name() : def.name()].push_back(&def);
    return absl::OkStatus();
  };
  for (int i = 0; i < parsed.op_size(); ++i) {
    for (const OpName& name : NamesOf(parsed.op(i))) {
      if (absl::Status status = add(parsed.op(i), name); !status.ok()) {
        // Lines cost time to record, so the file is parsed again for them.
        Locations locations;
        GF_RETURN_IF_ERROR(ParseSchemaFile<schema::OpFile>(file, &locations).status());
        const std::string place(i < listed ? PlacesOf(file, parsed, locations, "op")[i] : file.name);
        return At(fmt::format("{}: op {}", place, name.type), status);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status OpRegistry::CheckDecomposition(const OpDef& def) const {
  if (!def.is_composite()) return absl::OkStatus();
  Strings bound = NamesOf(def.compat), assigned;
  for (const Statement& statement : def.decomposition) {
    const auto is_op = [&](const std::string& name) { return Find(name) != nullptr && name != def.name(); };
    GF_RETURN_IF_ERROR(At(def.name(), CheckNames(statement.value, bound, is_op)));
    for (Strings* names : {&bound, &assigned})
      names->insert(names->end(), statement.targets.begin(), statement.targets.end());
  }
  for (const SlotCompat& output : def.compat.outputs) {
    if (!Contains(assigned, output.name)) return Invalid("the decomposition does not assign {}", output.name);
  }
  return absl::OkStatus();
}

const OpDef* OpRegistry::Find(std::string_view op) const {
  const Definitions* all = FindIn(by_name_, op);
  return all ? all->front() : nullptr;
}

std::span<const OpDef* const> OpRegistry::FindAll(std::string_view op) const {
  const Definitions* all = FindIn(by_name_, op);
  return all ? std::span(*all) : std::span<const OpDef* const>();
}

std::span<const OpDef* const> OpRegistry::BindingsOf(std::string_view dialect, std::string_view core) const {
  const Dialect* found = FindIn(dialects_, dialect);
  const Definitions* all = found ? FindIn(found->bindings, core) : nullptr;
  return all ? std::span(*all) : std::span<const OpDef* const>();
}

Strings OpRegistry::Names() const {
  Strings names;
  for (const OpDef& def : definitions_) names.push_back(def.name());
  return names;
}

bool OpRegistry::IsBookkeeping(std::string_view dialect, std::string_view attribute) const {
  const Dialect* found = FindIn(dialects_, dialect);
  return found && found->bookkeeping.contains(attribute);
}

bool OpRegistry::IsNeutral(std::string_view dialect, std::string_view attribute, const Attribute& value) const {
  const Dialect* found = FindIn(dialects_, dialect);
  const AttrCompat* attr = found ? FindIn(found->neutral, attribute) : nullptr;
  return attr && attr->default_value && Coerce(value, attr->kind) == attr->default_value;
}

}  // namespace graphfuse
