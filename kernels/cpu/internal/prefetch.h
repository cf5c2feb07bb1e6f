// Fetching memory into the second cache ahead of its use. The addresses are numbers because they may run past their
// arrays, which does no harm.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/rows.h"

namespace graphfuse::kernels {

inline uintptr_t AddressOf(const float* data, int64_t offset = 0) {
  return reinterpret_cast<uintptr_t>(data) + offset * sizeof(float);
}

[[gnu::always_inline]] inline void Prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), /*rw=*/0, /*locality=*/2);
}

// Consecutive floats that will be needed soon.
struct Upcoming {
  uintptr_t address = 0;
  int64_t size = 0;
};

// Rows that will be needed soon. None if the address is 0.
struct UpcomingRows {
  UpcomingRows() = default;
  UpcomingRows(Rows rows, int64_t row, int64_t column)
      : address(rows.data != nullptr ? AddressOf(rows.data, row * rows.stride + column) : 0),
        stride(rows.stride * int64_t{sizeof(float)}) {}

  // Consecutive rows of `columns` floats.
  UpcomingRows(uintptr_t first, int64_t columns) : address(first), stride(columns * int64_t{sizeof(float)}) {}

  uintptr_t address = 0;
  int64_t stride = 0;  // In bytes.
};

}  // namespace graphfuse::kernels
