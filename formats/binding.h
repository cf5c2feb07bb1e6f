// Between a format's ops and core ops, by their definitions. It serves every format, in both directions.
#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <string>
#include <vector>

#include "graphfuse/compat/registry.h"
#include "graphfuse/ir/rewriter.h"

namespace graphfuse {

// What stands in one slot: values, or a constant that the graph does not hold yet.
struct Argument {
  Values values;
  Tensor literal;
  bool is_list = false;  // The values are the items of one integer vector.
  Ints fallback;         // For the items of such a list that turn out empty.

  static Argument Of(Tensor literal) { return {.literal = std::move(literal)}; }
  bool empty() const { return values.empty() && !literal.has_data(); }
  // The elements, if they are known now.
  const Tensor* data() const {
    return literal.has_data() ? &literal : values.size() == 1 && !is_list ? values[0]->data() : nullptr;
  }
  Type type() const { return literal.has_data() ? literal.type() : values.empty() ? Type() : values[0]->type(); }
};

// An op in its format's terms.
struct NativeOp {
  struct Input {
    std::string_view name;
    Argument argument;
  };
  struct Output {
    std::string_view name;
    Values values;  // When reading, a null for each one that is used. When writing, none for a spare output.
  };

  Argument& input(std::string_view name);
  // The attribute's value or default. It must have one of them, of this type.
  template <typename T>
  T Get(std::string_view name) const {
    return std::get<T>(*def->AttributeOf(attributes, name));
  }

  const OpDef* def = nullptr;
  int64_t version = 0;
  absl::InlinedVector<Input, 4> inputs;
  absl::InlinedVector<Output, 2> outputs;
  Attributes attributes;
};

// An op in core terms.
struct CoreOp {
  Argument& input(std::string_view name) {
    return inputs[FindNamed(def->compat.inputs, name) - def->compat.inputs.data()];
  }
  // These take a part out of the op. Lowering must leave nothing.
  Argument TakeInput(std::string_view name) { return std::exchange(input(name), {}); }
  template <typename T>
  T Take(std::string_view name) {
    T value = std::get<T>(*def->AttributeOf(attributes, name));
    attributes.Erase(name);
    return value;
  }

  const OpDef* def = nullptr;
  absl::InlinedVector<Argument, 3> inputs;  // One for each slot of the definition.
  Attributes attributes;
  const Node* node = nullptr;  // When writing.
};

// What a hook returns if all is well, and if another definition of the same op is the one that applies.
inline constexpr auto kDone = std::nullopt;
inline constexpr const char* kOtherDefinition = "";

// A conversion that is no plain rename. Both directions run after the renames. Either may be null.
struct Hook {
  std::string_view name;
  Refusal (*lift)(NativeOp& native, CoreOp& core);
  Refusal (*lower)(CoreOp& core, NativeOp& native);
};

struct Lifted {
  const OpDef* binding = nullptr;  // Null if the op stays opaque.
  CoreOp core;
  std::string refusal;
};

class Binder {
 public:
  Binder(const OpRegistry& registry, std::string_view dialect, std::span<const Hook> hooks)
      : registry_(registry), dialect_(dialect), hooks_(hooks) {}

  // Tries each definition of the op. Attributes that are harmless in the dialect may be among `native`'s.
  Lifted Lift(std::string_view type, const NativeOp& native) const;

  // The node as the op that `binding` defines, at `version`.
  absl::StatusOr<NativeOp> Lower(const Node& node, const OpDef& binding, int64_t version) const;

  // The operands of a lifted op. Its literals become constants, and its lists `pack` nodes at the end of `region`.
  static Values OperandsOf(const CoreOp& core, Rewriter& rewriter, Region& region, const Provenance& provenance);

 private:
  Refusal LiftBy(const OpDef& def, NativeOp native, CoreOp& core) const;
  const OpDef* CoreOf(const OpDef& binding) const {
    return binding.binding.core.empty() ? &binding : registry_.Find(binding.binding.core);
  }

  const OpRegistry& registry_;
  std::string_view dialect_;
  std::span<const Hook> hooks_;
};

inline constexpr std::string_view kPackOp = "pack";

}  // namespace graphfuse
