// What the reader of a PIR program leaves for its writer.
#pragma once

#include <deque>
#include <vector>

#include "graphfuse/formats/paddle/common_envelope.h"
#include "graphfuse/formats/pir/aliases.h"
#include "graphfuse/formats/pir/hooks.h"

namespace graphfuse::pir {

// The op that a node was read from.
struct OpRecord {
  // Where one of the op's operands or results is among the node's.
  struct Place {
    int first = -1;  // -1 if it is absent, spare or absorbed.
    int count = 1;
    bool is_list = false;
    bool is_packed = false;  // The list is the operands of a `pack`.
    bool on_host = false;
    // A constant that became a part of the node's attributes, with its elements, which the graph may free.
    const Value* absorbed = nullptr;
    Tensor elements;
  };

  const Op* op = nullptr;
  const OpDef* binding = nullptr;
  std::vector<Place> operands, results;
  int target = -1;  // The node's operand that the op overwrites.
  // The node's results from this one on are not the op's: each stands for an operand that the op may have changed.
  int first_echo = std::numeric_limits<int>::max();
};

// Values are named after their numbers in the file. A rewrite hands a name on, and with it the declared type.
inline std::string NameOfValue(int value) { return fmt::format("v{}", value); }

// Whether the attribute is given by one of the op's last operands, which the definition says by the type VAR or VARS.
bool IsOperand(const Binding::Link& attribute);

class ProgramEnvelope : public paddle::CommonEnvelope {
 public:
  explicit ProgramEnvelope(const OpRegistry& registry)
      : CommonEnvelope(registry, Binder(registry, kDialect, Hooks())) {}

  std::string_view name() const override { return kDialect; }
  Refusal CheckWritable(const Node& node, bool fused) const override;
  bool CanStore(const Tensor& constant) const override;
  absl::Status Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                     OutputFiles& files) const override;

  // Null unless the node was read from the file and its operands still fit the op.
  const OpRecord* ReplayableRecordOf(const Node& node) const;
  // The node as an op whose attributes all fit the widths of the file's version.
  absl::StatusOr<NativeOp> Lower(const Node& node, bool fused) const;
  // The schema::AttrType that the file's version has for the attribute.
  int StoredTypeOf(const OpDef& def, const Binding::Link& attribute) const;
  // The type to declare for a result or an argument: the one in the file where that still holds.
  std::string SpellTypeOf(const Value& value) const;

  Program program;
  std::deque<OpRecord> records;
  absl::flat_hash_map<const Value*, const Op*> parameters, inputs;
  std::vector<const Op*> fetches;  // In the order of the outputs.
  // The loads through which control flow was handed a variable's own storage, not a copy.
  absl::flat_hash_set<const Node*> sharing_loads;
};

}  // namespace graphfuse::pir
