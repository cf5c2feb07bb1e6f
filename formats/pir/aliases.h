// Which values of a program are one tensor under several names, and which tensors are written in place.
#pragma once

#include <optional>
#include <vector>

#include "graphfuse/compat/registry.h"
#include "graphfuse/formats/pir/syntax.h"

namespace graphfuse::pir {

inline constexpr std::string_view kDialect = "pir";

// What an op does to its operands.
struct Effect {
  enum class Kind : uint8_t {
    kNone,
    kRenames,    // It only packs or unpacks a list.
    kViews,      // Its one result is its first operand's storage, under a shape of its own.
    kWritesOne,  // Its one result is the operand `target`, overwritten.
    kWritesAny,  // It works in place, and we do not know on what.
  };

  Kind kind = Kind::kNone;
  int target = 0;
};

// The op's type less the underscore that marks the form that works in place.
std::string_view BaseTypeOf(const Op& op);

class Aliases {
 public:
  // Adds to the program one value for each item of a list that an op gives.
  Aliases(Program& program, const OpRegistry& registry);

  Effect EffectOf(const Op& op) const { return effects_.contains(&op) ? effects_.at(&op) : Effect(); }
  // The first value that names the same tensor.
  int RootOf(int value) const { return entries_[value].root; }
  // Whether the tensor must be a variable.
  bool IsPinned(int value) const { return entries_[RootOf(value)].is_pinned; }
  // Nothing for a tensor, and for a list that stays whole because control flow carries it.
  const std::optional<std::vector<int>>& ItemsIn(int value) const { return entries_[value].items; }

 private:
  struct Entry {
    int root = 0;
    bool is_pinned = false, stays_whole = false;
    std::optional<std::vector<int>> items;
    std::vector<int> sources;  // A view or control flow may give this value the storage of any of these.
  };

  void Scan(const Op& op, const OpRegistry& registry);
  bool ScanListOp(const Op& op);
  void ScanRegions(const Op& op);
  Effect WritesOf(const Op& op, const OpRegistry& registry) const;
  void PinWritten();

  Program& program_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<const Op*, Effect> effects_;
  StringMap<int> parameters_;
  std::vector<int> written_;
};

}  // namespace graphfuse::pir
