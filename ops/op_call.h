// One application of an op, as shape rules, evaluation and kernels see it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <string_view>

#include "graphfuse/compat/op_def.h"

namespace graphfuse {

using Types = absl::InlinedVector<Type, 1>;
using Tensors = absl::InlinedVector<Tensor, 1>;

// It borrows all that it shows. The slots and attributes must satisfy the definition.
struct OpCall {
  struct Operand {
    const Type* type = nullptr;    // Null if absent.
    const Tensor* data = nullptr;  // Null if the elements are not known.
  };
  using Operands = absl::InlinedVector<Operand, 6>;

  static Operands OperandsOf(std::span<Value* const> values);

  int size() const { return static_cast<int>(operands.size()); }
  bool has(int i) const { return i < size() && operands[i].type != nullptr; }
  const Type& type(int i) const { return *operands[i].type; }
  const Tensor& data(int i) const { return *operands[i].data; }
  // An integer operand's elements, as far as they are known. Nothing if not even their number is.
  std::optional<Dims> Elements(int i) const;
  std::optional<Ints> StaticElements(int i) const;

  template <typename T>
  const T& Attr(std::string_view name) const {
    const T* value = std::get_if<T>(def.AttributeOf(attributes, name));
    GF_CHECK(value != nullptr);
    return *value;
  }
  int64_t Int(std::string_view name) const { return Attr<int64_t>(name); }
  bool Flag(std::string_view name) const { return Attr<bool>(name); }
  const std::string& Text(std::string_view name) const { return Attr<std::string>(name); }

  const OpDef& def;
  const Attributes& attributes;  // Normalized.
  Operands operands;
  int result_count = 1;
};

// Integer arithmetic is done in i64. Unimplemented if an operand holds a u64 that is too large for that.
absl::Status CheckFitsSigned(const OpCall& call);

// `axis` counted from the front. Fails if it is outside the rank.
absl::StatusOr<int> ResolveAxis(int64_t axis, int rank);
// Marks the given axes. Fails if one is outside the rank.
absl::StatusOr<std::vector<bool>> MarkAxes(const Ints& axes, int rank);

}  // namespace graphfuse
