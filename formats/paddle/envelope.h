// What the reader of a ProgramDesc leaves for its writer.
#pragma once

#include <google/protobuf/arena.h>

#include <deque>
#include <vector>

#include "graphfuse/formats/paddle/common_envelope.h"
#include "graphfuse/formats/paddle/hooks.h"
#include "graphfuse/formats/paddle/wire.h"

namespace graphfuse::paddle {

inline constexpr std::string_view kDialect = "paddle";
// Stands in a slot for a variable that is not there.
inline constexpr std::string_view kEmptyName = "@EMPTY@";

// The op that a node was read from.
struct OpRecord {
  // Where one variable of an input slot is among the node's operands.
  struct Input {
    int operand = -1;
    int item = -1;                   // Its index in the `pack` that the operand is, if it is in a list.
    const Value* ignored = nullptr;  // With no operand: the value, if another slot overrides this one.
  };

  const wire::Op* op = nullptr;
  const OpDef* binding = nullptr;
  std::vector<Input> inputs;  // In the order of the file.
  std::vector<int> results;   // Likewise for the outputs. -1 for one that is spare or unwritten.
  StringSet captured;         // The outer names that a sub-block used.
};

class ProgramEnvelope : public CommonEnvelope {
 public:
  explicit ProgramEnvelope(const OpRegistry& registry)
      : CommonEnvelope(registry, Binder(registry, kDialect, Hooks())) {}

  std::string_view name() const override { return kDialect; }
  Refusal CheckWritable(const Node& node, bool fused) const override;
  bool CanStore(const Tensor& constant) const override;
  absl::Status Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                     OutputFiles& files) const override;

  int64_t VersionOf(std::string_view op) const;
  // Null unless the node was read from the file and its operands still fit the op's slots.
  const OpRecord* ReplayableRecordOf(const Node& node) const;
  // Prefers the kinds of op that the program already has, since the runtime that it is meant for has those.
  absl::StatusOr<NativeOp> Lower(const Node& node, bool fused) const;

  google::protobuf::Arena arena;
  // Less the ops of the blocks that were read.
  wire::Program& program = *google::protobuf::Arena::CreateMessage<wire::Program>(&arena);
  std::deque<OpRecord> records;
  StringMap<int64_t> versions;
  StringSet op_types;
  std::vector<const wire::Op*> feeds, fetches;
  // The names that are not the graph's to use or drop: unused ones, variables, and those of blocks that are not read.
  StringSet fixed_names;
  absl::flat_hash_map<const Value*, const Weight*> weight_of;
};

}  // namespace graphfuse::paddle
