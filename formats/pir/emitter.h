// The text of a PIR program, op by op: ids, blocks, constants and parameters.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graphfuse/formats/pir/envelope.h"

namespace graphfuse::pir {

// A value of the written program. The id 0 is an absent one.
struct Ref {
  int64_t id = 0;
  std::string type;
};

using Refs = std::vector<Ref>;

struct OpText {
  std::string_view tag;
  const Op* original = nullptr;  // Gives all that the other members do not.
  std::string attributes;        // The entries of the list, if there is no original.
  Refs operands, results;
  Strings regions;
};

class Emitter {
 public:
  explicit Emitter(const ProgramEnvelope& envelope) : envelope_(envelope), blocks_(1) {}

  Ref NewResult(std::string type) { return {++results_, std::move(type)}; }
  Ref NewArgument(std::string type) { return {--arguments_, std::move(type)}; }

  // Ops go into the innermost block that is open.
  void Add(const OpText& op) { Add(op, blocks_.back()); }
  // Adds an op that has one result and no attributes.
  Ref Add(std::string_view tag, Refs operands, std::string type);
  void OpenBlock() { blocks_.emplace_back(); }
  // The region that holds the block, or if not `exists` no block at all.
  std::string CloseBlock(const Refs& arguments, bool exists = true);

  Ref Combine(Refs items);
  // A constant or a variable that was read from a parameter op.
  Ref Parameter(const Value& value);
  // Whether Constant gives each use an op of its own, as Paddle's passes expect of small constants.
  bool IsMadeForEachUse(const Value* value, const Tensor* data) const;
  // `value` is null for a constant that the graph does not hold. A `type` replaces the true one, if it is made anew.
  Ref Constant(const Value* value, const Tensor* data, bool on_host, std::string type = "");

  // The whole file. It keeps the parameters in `unused` as well as those that were asked for.
  Pieces Finish(std::vector<const Value*> unused);
  // After Finish.
  const std::map<std::string, paddle::Weight>& weights() const { return weights_; }

 private:
  void Add(const OpText& op, std::string& block) const;
  std::string SpellParameters();

  const ProgramEnvelope& envelope_;
  int64_t results_ = 0, arguments_ = 0, regions_ = 0;
  Strings blocks_;
  std::string prologue_;  // Large constants, which all blocks share.
  absl::flat_hash_map<const Value*, Ref> shared_;
  std::map<std::string, std::pair<Ref, const Op*>> parameters_;
  std::vector<std::pair<Ref, Tensor>> new_weights_;
  std::map<std::string, paddle::Weight> weights_;
};

}  // namespace graphfuse::pir
