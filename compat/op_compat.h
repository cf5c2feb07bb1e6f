// OpCompat: the constraints on one op's slots and attributes, and their checker.
#pragma once

#include <absl/container/inlined_vector.h>

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "graphfuse/ir/graph.h"
#include "graphfuse/ir/scope.h"

namespace graphfuse {

// Why something was refused. Nothing means that it was accepted.
using Refusal = std::optional<std::string>;

enum class AttrKind : uint8_t { kAny, kBool, kInt, kFloat, kString, kInts, kFloats, kStrings };

// `value` as an attribute of `kind`, where that loses nothing: 1 as 1.0 or true, say.
std::optional<Attribute> Coerce(const Attribute& value, AttrKind kind);

struct SlotCompat {
  std::string name;
  bool optional = false, variadic = false, absent = false, constant = false;
  std::vector<DType> dtypes;  // None means any.
  int min_rank = 0, max_rank = kMaxRank;
};

struct AttrCompat {
  std::string name;
  AttrKind kind = AttrKind::kAny;
  std::optional<Attribute> default_value;
  bool optional = false, left_default = false;
  double min = -std::numeric_limits<double>::infinity(), max = std::numeric_limits<double>::infinity();
  std::vector<Attribute> one_of;
};

// An op as the checker sees it, whether it is a node or an op of a file. It borrows all that it shows.
struct OpView {
  struct Slot {
    std::string_view name;
    Values values;
  };
  absl::InlinedVector<Slot, 6> inputs;
  absl::InlinedVector<Slot, 2> outputs;  // Only those that are used. A value is null if it does not exist yet.
  const Attributes* attributes = nullptr;
  int64_t version = 0;
};

// What a constraint on a type does when the type is not known well enough.
enum class Doubt : uint8_t { kRefuses, kPasses };

// Slots and attributes that are not listed are refused. Fill the members, or chain the builder's calls:
//   OpCompat("fc").AddInput("w").IsConstant().End().AddAttr("in_num_col_dims").IsNumGE(1).End()
struct OpCompat {
  class SlotBuilder;
  class AttrBuilder;

  OpCompat() = default;
  explicit OpCompat(std::string op_name) : op(std::move(op_name)) {}
  SlotBuilder AddInput(std::string name);
  SlotBuilder AddOutput(std::string name);
  AttrBuilder AddAttr(std::string name);
  OpCompat& Require(Expr condition);
  OpCompat& HasVersion(int64_t min, int64_t max);

  Refusal Judge(const OpView& view, Doubt doubt = Doubt::kRefuses) const;
  // Names a node's operands and results by this op's slots. Results count as used if they have a reader.
  OpView ViewOf(std::span<Value* const> operands, std::span<Value* const> results, const Attributes& attributes) const;
  OpView ViewOf(const Node& node) const { return ViewOf(node.operands(), node.results(), node.attributes()); }
  // Binds each slot's name to its value or list of values, and each attribute's to its value or default.
  void Bind(const OpView& view, Scope& scope) const;

  std::string op;
  std::vector<SlotCompat> inputs, outputs;
  std::vector<AttrCompat> attrs;
  std::vector<Expr> requirements;
  // One of these applies too: the one whose `op` is the value of the attribute `mode`.
  std::vector<OpCompat> modes;
  int64_t min_version = 0, max_version = std::numeric_limits<int64_t>::max();
};

class OpCompat::SlotBuilder {
 public:
  SlotBuilder(OpCompat& op, SlotCompat& slot) : op_(op), slot_(slot) {}
  SlotBuilder IsOptional() { return Set(slot_.optional, true); }
  SlotBuilder IsVariadic() { return Set(slot_.variadic, true); }
  SlotBuilder IsAbsent() { return Set(slot_.absent, true); }
  SlotBuilder IsConstant() { return Set(slot_.constant, true); }
  SlotBuilder IsDTypeIn(std::vector<DType> dtypes) { return Set(slot_.dtypes, std::move(dtypes)); }
  SlotBuilder HasRank(int min, int max) { return Set(slot_.min_rank, min).Set(slot_.max_rank, max); }
  OpCompat& End() { return op_; }

 private:
  template <typename T>
  SlotBuilder Set(T& member, T value) {
    member = std::move(value);
    return *this;
  }

  OpCompat& op_;
  SlotCompat& slot_;
};

class OpCompat::AttrBuilder {
 public:
  AttrBuilder(OpCompat& op, AttrCompat& attr) : op_(op), attr_(attr) {}
  AttrBuilder IsType(AttrKind kind) { return Set(attr_.kind, kind); }
  AttrBuilder HasDefault(Attribute value) { return Set(attr_.default_value, std::optional(std::move(value))); }
  AttrBuilder IsOptional() { return Set(attr_.optional, true); }
  AttrBuilder IsLeftDefault() { return Set(attr_.left_default, true); }
  AttrBuilder IsNumGE(double min) { return Set(attr_.min, min); }
  AttrBuilder IsNumLE(double max) { return Set(attr_.max, max); }
  AttrBuilder IsIn(std::vector<Attribute> values) { return Set(attr_.one_of, std::move(values)); }
  OpCompat& End() { return op_; }

 private:
  template <typename T>
  AttrBuilder Set(T& member, T value) {
    member = std::move(value);
    return *this;
  }

  OpCompat& op_;
  AttrCompat& attr_;
};

// What happens to the optional slots and the attributes that a set of limits does not mention.
enum class Unmentioned : uint8_t { kAbsentOrDefault, kFree };

// Checks `limits` against an op's `definition`, and completes them: the result has the definition's slots and
// attributes in its order, with their kinds and defaults. It does not repeat the definition's own constraints.
absl::StatusOr<OpCompat> Complete(const OpCompat& limits, const OpCompat& definition, Unmentioned unmentioned);

// Fails on a name in `expr` that is neither among `bound` nor a built-in function.
absl::Status CheckNames(const Expr& expr, const Strings& bound,
                        absl::FunctionRef<bool(const std::string&)> is_callable);

// The names that Bind binds.
Strings NamesOf(const OpCompat& compat);

// "unknown `what` x", with the nearest of the valid names if one is close.
absl::Status UnknownName(std::string_view what, std::string_view name, const Strings& valid);

}  // namespace graphfuse
