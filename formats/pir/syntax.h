// The blocks, ops and values of a PIR file, checked for their form but not yet given any meaning.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "graphfuse/formats/pir/json.h"

namespace graphfuse::pir {

// Values are numbered from 0, in the order of the file. This stands for an optional operand that is left out.
inline constexpr int kAbsent = -1;

struct Op;

struct Block {
  bool exists = true;  // A region may have no block at all.
  std::vector<int> arguments;
  std::vector<const Op*> ops;
  const Op* yield = nullptr;  // The last op, if it is one. It is not among `ops`.
};

struct Op {
  const Json* json = nullptr;
  // Without the dialect for Paddle's own ops (`relu_`), and with its name for the others (`builtin.combine`).
  std::string type;
  std::vector<int> operands, results;
  std::vector<Block> regions;
};

inline constexpr std::string_view kParameterOp = "builtin.parameter";

struct Definition {
  const Json* type = nullptr;
  const Op* producer = nullptr;  // Null for a block's argument.
  int uses = 0;
  bool is_null = false;  // An optional result that the op does not give.
};

struct Program {
  // Checks that each value is defined once and before its uses, and that regions nest within bounds.
  absl::Status Parse(std::string_view text);

  JsonDocument document;
  int64_t version = 0;
  Block body;
  std::deque<Op> ops;  // All of them, each before those of its regions.
  std::vector<Definition> values;
};

// Of a parameter op.
std::string_view ParameterName(const Op& op);
bool IsPersistable(const Op& op);

}  // namespace graphfuse::pir
