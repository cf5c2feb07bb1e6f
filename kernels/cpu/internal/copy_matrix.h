// The copy of a strided matrix, which serves StridedCopy and the packing of panels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graphfuse::kernels {

// Strides are in bytes, and nothing needs alignment.
struct MatrixCopy {
  int64_t rows;
  int64_t columns;
  int64_t element_bytes;
  const std::byte* from;
  int64_t from_row_stride;
  int64_t from_column_stride;
  std::byte* to;
  int64_t to_row_stride;
  int64_t to_column_stride = element_bytes;
};

// Runs on the calling thread.
void CopyMatrix(const MatrixCopy& copy);

}  // namespace graphfuse::kernels
