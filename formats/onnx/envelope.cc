#include "graphfuse/formats/onnx/envelope.h"

namespace graphfuse::onnx {
namespace {

// The first opset with all that the node's decomposition may use: Where, and for a causal mask Range.
int64_t FirstOpsetWithPartsOf(const Node& node) { return node.attributes().Find("causal") ? 11 : 9; }

// Attributes are stored as floats, which an op in f64 would notice.
bool LosesPrecision(const Node& node) {
  return node.result()->type().dtype == DType::kF64 && std::ranges::any_of(node.attributes(), [](const auto& entry) {
           const double* real = std::get_if<double>(&entry.value);
           return real && *real != static_cast<float>(*real);
         });
}

}  // namespace

absl::StatusOr<NativeOp> OnnxEnvelope::Lower(const Node& node, bool fused) const {
  const auto standard = opsets.find(kDialect);
  const int64_t opset = standard == opsets.end() ? 0 : standard->second;
  const bool may_be_own = fused && !node.is_native() && opset >= FirstOpsetWithPartsOf(node) && !LosesPrecision(node);
  absl::StatusOr<NativeOp> lowered = absl::UnknownError("");
  for (const std::string_view dialect : {node.is_native() ? DomainOf(node.op()) : kDialect, kOwnDomain}) {
    if (dialect == kOwnDomain && !may_be_own) break;
    const auto imported = opsets.find(dialect);
    const int64_t version = imported != opsets.end() ? imported->second : dialect == kDialect ? 0 : 1;
    for (const OpDef* def : registry.BindingsOf(dialect, node.op())) {
      if (version < def->compat.min_version || version > def->compat.max_version) continue;
      if (!fused && (def->fused || dialect != kDialect)) continue;
      lowered = BinderOf(dialect).Lower(node, *def, version);
      if (lowered.ok()) return lowered;
    }
  }
  return absl::IsUnknown(lowered.status()) ? Invalid("opset {} has no such op", opset) : lowered.status();
}

Refusal OnnxEnvelope::CheckWritable(const Node& node, bool fused) const {
  if (node.provenance().record >= 0 && !records[node.provenance().record].IsOurs()) return std::nullopt;
  const absl::StatusOr<NativeOp> lowered = Lower(node, fused);
  return lowered.ok() ? std::nullopt : Refusal(MessageOf(lowered.status()));
}

}  // namespace graphfuse::onnx
