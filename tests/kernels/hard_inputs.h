// Inputs on which an algorithm with fewer multiplications could lose accuracy, and the measure of what it loses.
#pragma once

#include <string_view>

#include "harness.h"

namespace graphfuse::kernels {

// Each function changes a normal random number, given its place: a row and a feature, or a feature and a column.
struct HardInput {
  using Change = float (*)(float, int64_t, int64_t);

  std::string_view name;
  Change input;
  Change weight;
};

std::span<const HardInput> HardInputs();

// The errors of `fast` must be within a small factor of those of `plain`, both in their norm and in the largest error
// of an element beside its `sizes`, the sum of the sizes of its terms. What is not finite must come out exactly.
void ExpectNearPlainError(std::string_view name, const std::vector<Expected>& exact, const std::vector<double>& sizes,
                          const Floats& fast, const Floats& plain);

}  // namespace graphfuse::kernels
