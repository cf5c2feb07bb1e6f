// The shape rule and the plain evaluation of each op that has no decomposition.
#pragma once

#include <span>
#include <string_view>

#include "graphfuse/ops/op_call.h"

namespace graphfuse {

// One result of a call whose operands are all at hand.
struct ResultSpec {
  int index;
  DType dtype;
  Ints shape;
};

struct Primitive {
  // Which operands an op only moves elements from. The contents of its results then follow from its evaluation.
  enum class Moves : uint8_t { kNothing, kFirst, kSecond, kAll };

  std::string_view name;
  // The type of result `index`. It refuses all that `evaluate` cannot take, but for faults in the elements themselves.
  // Null for an op that is defined with `result_like`.
  absl::StatusOr<Type> (*infer)(const OpCall& call, int index);
  absl::StatusOr<Tensor> (*evaluate)(const OpCall& call, const ResultSpec& result);
  Moves moves = Moves::kNothing;
};

// Null if there is none.
const Primitive* FindPrimitive(std::string_view op);

// True for the ops whose result is their first operand under another shape.
bool IsReshape(std::string_view op);

std::span<const Primitive> ElementwisePrimitives();
std::span<const Primitive> ReshapePrimitives();
std::span<const Primitive> SlicePrimitives();
std::span<const Primitive> GatherPrimitives();
std::span<const Primitive> SourcePrimitives();
std::span<const Primitive> ReductionPrimitives();
std::span<const Primitive> MatMulPrimitives();
std::span<const Primitive> ConvolutionPrimitives();
std::span<const Primitive> ResamplingPrimitives();

}  // namespace graphfuse
