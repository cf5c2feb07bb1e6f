#include "graphfuse/ops/op_call.h"

namespace graphfuse {

OpCall::Operands OpCall::OperandsOf(std::span<Value* const> values) {
  Operands operands;
  for (const Value* value : values) operands.push_back(value ? Operand{&value->type(), value->data()} : Operand());
  return operands;
}

std::optional<Dims> OpCall::Elements(int i) const {
  if (type(i).contents) return type(i).contents;
  if (operands[i].data != nullptr) {
    const Ints ints = data(i).ToVector<int64_t>();
    return Dims(ints.begin(), ints.end());
  }
  if (!type(i).shape) return std::nullopt;
  const Dim count = Product(*type(i).shape);
  if (!count.is_static() || count.value() > kMaxTracked) return std::nullopt;
  return Dims(count.value(), Dim::Unknown());
}

std::optional<Ints> OpCall::StaticElements(int i) const {
  const std::optional<Dims> elements = Elements(i);
  return elements ? AsInts(*elements) : std::nullopt;
}

absl::Status CheckFitsSigned(const OpCall& call) {
  for (const OpCall::Operand& operand : call.operands) {
    if (!operand.data || operand.data->dtype() != DType::kU64) continue;
    const auto wraps = [](int64_t element) { return element < 0; };
    if (std::ranges::any_of(operand.data->ToVector<int64_t>(), wraps))
      return Unsupported("arithmetic on a u64 of 2^63 or more");
  }
  return absl::OkStatus();
}

absl::StatusOr<int> ResolveAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return Invalid("axis {} is outside rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

absl::StatusOr<std::vector<bool>> MarkAxes(const Ints& axes, int rank) {
  std::vector<bool> marked(rank);
  for (const int64_t each : axes) {
    GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(each, rank));
    marked[axis] = true;
  }
  return marked;
}

}  // namespace graphfuse
