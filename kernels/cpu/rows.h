// Matrices whose rows need not be adjacent. An image is the matrix of its pixels by its channels, so some of the
// channels of a wider image are an image too.
#pragma once

#include <cstdint>

namespace graphfuse::kernels {

template <typename Element>
struct RowsOf {
  Element* row(int64_t i) const { return data + i * stride; }
  // The rest of the matrix, from this element on. Null stays null.
  RowsOf From(int64_t i, int64_t j = 0) const { return {data != nullptr ? row(i) + j : nullptr, stride}; }
  operator RowsOf<const Element>() const { return {data, stride}; }  // NOLINT(google-explicit-constructor)

  Element* data = nullptr;
  int64_t stride = 0;  // In elements. 0 repeats one row.
};

using Rows = RowsOf<const float>;
using MutableRows = RowsOf<float>;

}  // namespace graphfuse::kernels
