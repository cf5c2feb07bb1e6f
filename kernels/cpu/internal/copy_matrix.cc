#include "graphfuse/kernels/cpu/internal/copy_matrix.h"

#include <algorithm>
#include <cstring>

#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {
namespace {

// The compiler's own vector, unlike Highway's, has four lanes on every target and needs no dispatch.
using Quad = uint32_t __attribute__((vector_size(16)));
constexpr int64_t kQuadLanes = 4;

// So many columns of the source are read side by side. They fit the first cache, and fill its lines in the destination.
constexpr int64_t kBandColumns = 32;

const std::byte* From(const MatrixCopy& copy, int64_t i, int64_t j) {
  return copy.from + i * copy.from_row_stride + j * copy.from_column_stride;
}

std::byte* To(const MatrixCopy& copy, int64_t i, int64_t j) {
  return copy.to + i * copy.to_row_stride + j * copy.to_column_stride;
}

// A size that is known when compiling turns memcpy into one move; 0 stands for any other. `copy` is taken by value here
// and below because a store of bytes could otherwise change it, for all the compiler knows.
template <size_t kBytes>
void CopyElements(MatrixCopy copy, Range rows, Range columns) {
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      std::memcpy(To(copy, i, j), From(copy, i, j), kBytes != 0 ? kBytes : copy.element_bytes);
    }
  }
}

// For 4-byte elements whose columns are dense in the source.
void Transpose(MatrixCopy copy, Range columns) {
  const auto low = [](Quad a, Quad b) { return Quad{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Quad a, Quad b) { return Quad{a[2], b[2], a[3], b[3]}; };
  const auto read = [&](int64_t i, int64_t j) {
    Quad quad;
    std::memcpy(&quad, From(copy, i, j), sizeof(quad));
    return quad;
  };
  const auto write = [&](Quad quad, int64_t i, int64_t j) { std::memcpy(To(copy, i, j), &quad, sizeof(quad)); };
  const auto turn = [&](int64_t i, int64_t j, Quad d) __attribute__((always_inline)) {
    const Quad a = read(i, j), b = read(i, j + 1), c = read(i, j + 2);
    write(low(low(a, c), low(b, d)), i, j);
    write(high(low(a, c), low(b, d)), i + 1, j);
    write(low(high(a, c), high(b, d)), i + 2, j);
    write(high(high(a, c), high(b, d)), i + 3, j);
  };
  const int64_t last_row = copy.rows - copy.rows % kQuadLanes, last_column = columns.end - columns.size() % kQuadLanes;
  for (int64_t i = 0; i < last_row; i += kQuadLanes) {
    for (int64_t j = columns.begin; j < last_column; j += kQuadLanes) turn(i, j, read(i, j + 3));
  }
  // A colour image has three columns. The fourth lane then lands on the next row, which is written after it.
  int64_t done = 0;
  if (copy.columns == 3 && copy.to_row_stride == 3 * copy.element_bytes) {
    for (; done + kQuadLanes < copy.rows; done += kQuadLanes) turn(done, 0, read(done, 2));
  }
  CopyElements<4>(copy, {done, last_row}, {last_column, columns.end});
  CopyElements<4>(copy, {last_row, copy.rows}, columns);
}

void CopyBand(const MatrixCopy& copy, Range columns) {
  const Range rows{0, copy.rows};
  const bool transposes = copy.from_row_stride == 4 && copy.to_column_stride == 4;
  switch (copy.element_bytes) {
    case 1: return CopyElements<1>(copy, rows, columns);
    case 2: return CopyElements<2>(copy, rows, columns);
    case 4: return transposes ? Transpose(copy, columns) : CopyElements<4>(copy, rows, columns);
    case 8: return CopyElements<8>(copy, rows, columns);
    default: return CopyElements<0>(copy, rows, columns);
  }
}

}  // namespace

void CopyMatrix(const MatrixCopy& copy) {
  if (copy.from_column_stride == copy.element_bytes && copy.to_column_stride == copy.element_bytes) {
    for (int64_t i = 0; i < copy.rows; ++i) {
      std::memcpy(To(copy, i, 0), From(copy, i, 0), copy.columns * copy.element_bytes);
    }
    return;
  }
  for (int64_t j = 0; j < copy.columns; j += kBandColumns) {
    CopyBand(copy, {j, std::min(copy.columns, j + kBandColumns)});
  }
}

}  // namespace graphfuse::kernels
