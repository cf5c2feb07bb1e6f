// Rules as their files hold them. C++ may fill the same structs.
#pragma once

#include <string>
#include <vector>

#include "graphfuse/ir/attribute.h"
#include "graphfuse/op_defs/text_file.h"

namespace graphfuse {

// Each string is one statement or condition of the text form. docs/rules.md explains the fields.
struct RuleSpec {
  Strings match, let, require, replace, shared;
  bool exact = false;
  std::string place;   // "file:line", for errors.
  std::string format;  // If set, the rule is left out unless this format's ops are defined.
};

struct PassSpec {
  std::string name, doc;
  std::vector<RuleSpec> rules;
};

absl::StatusOr<PassSpec> ParsePassFile(const TextFile& file);

}  // namespace graphfuse
