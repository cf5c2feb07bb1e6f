// The operators and functions that expressions may use. docs/rules.md lists them.
#pragma once

#include <span>
#include <string_view>

#include "graphfuse/ir/term.h"

namespace graphfuse {

struct BuiltIn {
  std::string_view name;
  int arity;
  // No argument is unknown: an unknown argument gives an unknown result without a call.
  absl::StatusOr<Term> (*call)(std::span<const Term> arguments);
};

// Null if there is none. Operators are found by their spelling.
const BuiltIn* FindBuiltIn(std::string_view name);

// The shape of an elementwise operand, padded with ones to `rank`. Its first dim lies at `axis`, or with an `axis` of
// -1 its last dim lies at the end. Nothing if it does not fit.
std::optional<Dims> AlignShape(Dims shape, int64_t rank, int64_t axis);

// Whether `actual`, stored as `dtype`, is `wanted` up to a few units in the last place.
bool IsNear(double actual, double wanted, DType dtype);

}  // namespace graphfuse
