// Integer tensors whose elements are an affine function of their position. Exporters build masks from them.
#pragma once

#include <optional>

#include "graphfuse/ir/graph.h"

namespace graphfuse {

// The element at [i, j, ...] is offset + steps[0] * i + steps[1] * j + ... The step along a dim of 1 is 0.
struct IndexMap {
  IndexMap Plus(const IndexMap& other, const Dim& factor) const;

  Dim offset;
  Dims steps;
};

std::optional<IndexMap> IndexMapOf(const Value& value);

// One map for each position along the last axis, over the other axes.
std::optional<std::vector<IndexMap>> ComponentMapsOf(const Value& value);

// For the result of a comparison of integers: a map that is non-negative exactly where that is true.
std::optional<IndexMap> MarginOf(const Value& comparison);

}  // namespace graphfuse
