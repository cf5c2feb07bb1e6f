#include "graphfuse/formats/paddle/envelope.h"

namespace graphfuse::paddle {

int64_t ProgramEnvelope::VersionOf(std::string_view op) const {
  const auto found = versions.find(op);
  return found == versions.end() ? 0 : found->second;
}

const OpRecord* ProgramEnvelope::ReplayableRecordOf(const Node& node) const {
  if (node.provenance().record < 0) return nullptr;
  const OpRecord& record = records[node.provenance().record];
  if (node.op() == kPackOp) return &record;
  if (record.binding && record.binding->binding.regroups) return nullptr;
  const bool lists_stand = std::ranges::all_of(record.inputs, [&](const OpRecord::Input& input) {
    const Node* pack = input.item < 0 ? nullptr : node.operand(input.operand)->producer();
    return input.item < 0 || (pack != nullptr && pack->op() == kPackOp);
  });
  return lists_stand ? &record : nullptr;
}

absl::StatusOr<NativeOp> ProgramEnvelope::Lower(const Node& node, bool fused) const {
  absl::StatusOr<NativeOp> lowered = Invalid("Paddle has no standard op for it");
  for (const bool familiar : {true, false}) {
    for (const OpDef* def : registry.BindingsOf(kDialect, node.op())) {
      if (op_types.contains(def->type) != familiar || (def->fused && !fused) || (def->binding.legacy && !familiar))
        continue;
      if (def->binding.core.empty() && !fused) continue;
      lowered = binder.Lower(node, *def, VersionOf(def->type));
      if (lowered.ok()) return lowered;
    }
  }
  return lowered;
}

Refusal ProgramEnvelope::CheckWritable(const Node& node, bool fused) const {
  if (node.op() == kLoadOp || node.op() == kStoreOp) return std::nullopt;
  const OpRecord* record = ReplayableRecordOf(node);
  if (record && (fused || !record->binding || !record->binding->fused)) return std::nullopt;
  const absl::StatusOr<NativeOp> lowered = Lower(node, fused);
  return lowered.ok() ? std::nullopt : Refusal(MessageOf(lowered.status()));
}

bool ProgramEnvelope::CanStore(const Tensor& constant) const {
  // With no file of weights to put it in, a constant is an op with its elements as an attribute.
  const DType dtype = constant.dtype();
  const bool listable = dtype == DType::kF32 || dtype == DType::kI32 || dtype == DType::kI64 || dtype == DType::kBool;
  return weights.can_change() || (listable && constant.size() > 0) || (constant.IsSplat() && IsFloat(dtype));
}

}  // namespace graphfuse::paddle
