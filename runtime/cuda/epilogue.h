// The operands and attributes that products and fused ops have in common.
#pragma once

#include "graphfuse/kernels/cuda/norm.h"
#include "graphfuse/runtime/cuda/binder.h"

namespace graphfuse::cuda {

// Whether each of these operands is absent, or a constant with one number for each column of the result.
inline bool AreConstantRows(const Binder& b, std::initializer_list<int> operands) {
  return std::ranges::all_of(operands, [&](int i) {
    return !b.call().has(i) ||
           (b.IsConstant(i) && b.SizeOf(i) == b.columns() && (b.columns() == 1 || b.ShapeOf(i).back() == b.columns()));
  });
}

// gamma is operand `i`, and beta the next.
inline gpu::Norm NormOf(Binder& b, int i, gpu::Element element, bool rms = false) {
  return {b.Operand(i, element).fixed, b.Operand(i + 1, element).fixed,
          static_cast<float>(b.call().Attr<double>("epsilon")), rms};
}

inline std::optional<gpu::Activation> ActivationNamed(std::string_view name) {
  constexpr std::string_view kNames[] = {"", "relu", "gelu", "gelu_tanh", "silu"};
  const auto* found = std::ranges::find(kNames, name);
  return found == std::end(kNames) ? std::nullopt : std::optional(static_cast<gpu::Activation>(found - kNames));
}

}  // namespace graphfuse::cuda
