// What a product or a convolution does to each sum before it stores it.
#pragma once

#include <cstdint>
#include <optional>

#include "graphfuse/kernels/cpu/elementwise.h"
#include "graphfuse/kernels/cpu/rows.h"

namespace graphfuse::kernels {

// y = activation(sum + bias + addend) * gain + shift + residual. Any part may be absent, and none overlaps y.
struct Epilogue {
  // For the rest of y, from this element on.
  Epilogue From(int64_t row, int64_t column = 0) const {
    const auto skip = [&](const float* numbers) { return numbers != nullptr ? numbers + column : nullptr; };
    return {skip(bias), addend.From(row, column), activation, skip(gain), skip(shift), residual.From(row, column)};
  }

  const float* bias = nullptr;  // One for each column, like gain and shift.
  Rows addend;
  std::optional<UnaryFunction> activation;
  const float* gain = nullptr;
  const float* shift = nullptr;
  Rows residual;
};

}  // namespace graphfuse::kernels
