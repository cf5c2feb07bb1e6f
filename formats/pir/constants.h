// The ops that stand for a constant: `full`, `full_int_array` and `assign_value`.
#pragma once

#include <optional>
#include <string>

#include "graphfuse/formats/pir/syntax.h"
#include "graphfuse/ir/tensor.h"

namespace graphfuse::pir {

// What the op gives, if it is one of these and SpellConstant can make it again. A large `full` stays a node.
std::optional<Tensor> ConstantOf(const Op& op);

// Whether the op asks for its result in the host's memory, as those do that feed another op's settings.
bool IsOnHost(const Op& op);

struct ConstantOp {
  std::string_view tag;
  std::string attributes;  // The entries of the list.
};

bool CanSpell(const Tensor& constant);
// Whether the op is so short that it suits the constant better than a weight does.
bool IsBrief(const Tensor& constant);
// The elements alone choose the op, so a constant is written the same way however it came about.
ConstantOp SpellConstant(const Tensor& constant, bool on_host);

}  // namespace graphfuse::pir
