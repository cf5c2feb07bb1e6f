#include "graphfuse/formats/onnx/envelope.h"

namespace graphfuse::onnx {

absl::StatusOr<NativeOp> OnnxEnvelope::Lower(const Node& node, bool fused) const {
  const auto standard = opsets.find(kDialect);
  const int64_t version = standard == opsets.end() ? 0 : standard->second;
  absl::StatusOr<NativeOp> lowered = absl::UnknownError("");
  for (const OpDef* def : registry.BindingsOf(kDialect, node.op())) {
    if (version < def->compat.min_version || version > def->compat.max_version || (def->fused && !fused)) continue;
    lowered = BinderOf(kDialect).Lower(node, *def, version);
    if (lowered.ok()) return lowered;
  }
  return absl::IsUnknown(lowered.status()) ? Invalid("opset {} has no such op", version) : lowered.status();
}

Refusal OnnxEnvelope::CheckWritable(const Node& node, bool fused) const {
  if (node.provenance().record >= 0) return std::nullopt;
  const absl::StatusOr<NativeOp> lowered = Lower(node, fused);
  return lowered.ok() ? std::nullopt : Refusal(MessageOf(lowered.status()));
}

}  // namespace graphfuse::onnx
