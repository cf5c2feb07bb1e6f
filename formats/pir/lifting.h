// One op of a PIR program as a node: a core op if its definition accounts for all of it, and otherwise an opaque one.
#pragma once

#include <span>
#include <vector>

#include "graphfuse/formats/pir/envelope.h"

namespace graphfuse::pir {

// One of an op's operands, in the graph.
struct Operand {
  Values values;  // None if it is absent.
  bool is_list = false;
  bool is_plain = true;  // Each value is a tensor of numbers without LoD.
};

// Appends the node to `region`, and notes in the record where the op's operands and results went. The node gets
// `echoes` more results than the op has.
Node& AppendOp(const ProgramEnvelope& envelope, const Aliases& aliases, std::span<const Operand> operands, int echoes,
               int record_number, OpRecord& record, Rewriter& rewriter, Region& region);

// The op's attributes, less those that only describe it.
Attributes AttributesOf(const Op& op, const OpRegistry& registry);

}  // namespace graphfuse::pir
