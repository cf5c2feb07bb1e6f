// The `match` part of a rule, compiled.
#pragma once

#include <string>
#include <vector>

#include "graphfuse/compat/registry.h"

namespace graphfuse {

struct Pattern {
  struct Operand {
    enum class Kind : uint8_t { kAbsent, kVariable, kLiteral };
    Kind kind = Kind::kAbsent;
    int variable = -1;
    Attribute literal;  // A number matches a constant of one element, and a list matches known contents.
  };

  struct Op {
    const OpDef* def;
    // The rule's side of the gate: what the pattern does not mention must be absent or hold its default.
    OpCompat compat;
    std::vector<Operand> operands;
    std::string list_variable;  // Binds all of a variadic input, which `operands` then leaves out.
    std::vector<int> results;   // Variables.
    std::vector<std::pair<std::string, std::string>> attribute_variables;  // The attribute's name, then the variable's.
    std::string rest_variable;
  };

  static absl::StatusOr<Pattern> Compile(const Strings& statements, const OpRegistry& registry);

  // All that a match binds.
  Strings Names() const;
  bool IsResult(int variable) const;

  // The root first. Every other op comes after one that reads it, so following operands finds them all.
  std::vector<Op> ops;
  Strings variables;  // Of values. Those of nested calls are unnamed.
};

}  // namespace graphfuse
