// Paddle's numbers for element types.
#pragma once

#include <algorithm>
#include <array>

#include "graphfuse/ir/dtype.h"

namespace graphfuse::paddle {

struct DTypeCode {
  int64_t code;
  DType dtype;
  int size;
};

inline constexpr std::array<DTypeCode, 17> kDTypeCodes = {{{0, DType::kBool, 1},
                                                           {1, DType::kI16, 2},
                                                           {2, DType::kI32, 4},
                                                           {3, DType::kI64, 8},
                                                           {4, DType::kF16, 2},
                                                           {5, DType::kF32, 4},
                                                           {6, DType::kF64, 8},
                                                           {20, DType::kU8, 1},
                                                           {21, DType::kI8, 1},
                                                           {22, DType::kBF16, 2},
                                                           {36, DType::kU16, 2},
                                                           {37, DType::kU32, 4},
                                                           {38, DType::kU64, 8},
                                                           {23, DType::kUnknown, 8},
                                                           {24, DType::kUnknown, 16},
                                                           {32, DType::kUnknown, 1},
                                                           {33, DType::kUnknown, 1}}};

// An unknown code has size 0.
inline DTypeCode DTypeOfCode(int64_t code) {
  const auto* found = std::ranges::find(kDTypeCodes, code, &DTypeCode::code);
  return found == kDTypeCodes.end() ? DTypeCode{code, DType::kUnknown, 0} : *found;
}

// Only for a known dtype.
inline int64_t CodeOf(DType dtype) { return std::ranges::find(kDTypeCodes, dtype, &DTypeCode::dtype)->code; }

}  // namespace graphfuse::paddle
