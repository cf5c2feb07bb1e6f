#include "graphfuse/ops/primitive.h"

namespace graphfuse {

const Primitive* FindPrimitive(std::string_view op) {
  using Table = absl::flat_hash_map<std::string_view, const Primitive*, StringHash>;
  static const Table kTable = [] {
    Table table;
    for (const auto group :
         {ElementwisePrimitives(), ReshapePrimitives(), SlicePrimitives(), GatherPrimitives(), SourcePrimitives(),
          ReductionPrimitives(), MatMulPrimitives(), ConvolutionPrimitives(), ResamplingPrimitives()}) {
      for (const Primitive& primitive : group) table[primitive.name] = &primitive;
    }
    return table;
  }();
  const auto found = kTable.find(op);
  return found == kTable.end() ? nullptr : found->second;
}

bool IsReshape(std::string_view op) {
  const std::span<const Primitive> reshapes = ReshapePrimitives();
  return FindNamed(reshapes, op) != nullptr;
}

}  // namespace graphfuse
