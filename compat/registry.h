// The op definitions in use.
#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "graphfuse/compat/op_def.h"
#include "graphfuse/op_defs/text_file.h"

namespace graphfuse {

class OpRegistry {
 public:
  OpRegistry() = default;
  OpRegistry(const OpRegistry&) = delete;
  OpRegistry& operator=(const OpRegistry&) = delete;

  // Adds the built-in definitions of "core" or of a format. A format's need the core ones first.
  absl::Status AddBuiltIn(std::string_view dialect);
  // Errors name the file and the line.
  absl::Status Add(const TextFile& file);

  // The first definition of a node's op, or null.
  const OpDef* Find(std::string_view op) const;
  // A format's op may have several definitions: for different versions, or for different core ops.
  std::span<const OpDef* const> FindAll(std::string_view op) const;
  // The ways to write a core op in `dialect`, in the order of the files.
  std::span<const OpDef* const> BindingsOf(std::string_view dialect, std::string_view core) const;
  const std::deque<OpDef>& all() const { return definitions_; }
  Strings Names() const;
  bool HasDialect(std::string_view dialect) const { return dialects_.contains(dialect); }

  // Whether any op of `dialect` may have the attribute with any value, or with this value, and mean the same.
  bool IsBookkeeping(std::string_view dialect, std::string_view attribute) const;
  bool IsNeutral(std::string_view dialect, std::string_view attribute, const Attribute& value) const;

 private:
  using Definitions = std::vector<const OpDef*>;
  struct Dialect {
    StringSet bookkeeping;
    StringMap<AttrCompat> neutral;
    StringMap<Definitions> bindings;
  };

  absl::Status CheckDecomposition(const OpDef& def) const;

  std::deque<OpDef> definitions_;
  StringMap<Definitions> by_name_;
  StringMap<Dialect> dialects_;
};

}  // namespace graphfuse
