// What is known about a value before the model runs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graphfuse/ir/dim.h"
#include "graphfuse/ir/dtype.h"

namespace graphfuse {

using Dims = std::vector<Dim>;
using Ints = std::vector<int64_t>;

inline constexpr int kMaxRank = 32;
// Integer tensors of up to this many elements have their contents tracked.
inline constexpr int kMaxTracked = 2 * kMaxRank;

struct Type {
  DType dtype = DType::kUnknown;
  std::optional<Dims> shape;  // Nothing if the rank is unknown.
  // The elements of a small integer or bool tensor, in row-major order. This is how shape arithmetic is followed.
  std::optional<Dims> contents;

  static Type Static(DType dtype, std::span<const int64_t> dims) { return {dtype, Dims(dims.begin(), dims.end())}; }

  bool has_rank() const { return shape.has_value(); }
  int rank() const { return static_cast<int>(shape->size()); }
  // A negative axis counts from the end.
  const Dim& dim(int64_t axis) const { return (*shape)[axis < 0 ? axis + rank() : axis]; }
  std::optional<Ints> StaticShape() const;
  std::optional<Ints> StaticContents() const;
  Type WithoutContents() const { return {dtype, shape}; }
  std::string ToString() const;  // `f32[B, 8]`, or `f32` if the rank is unknown.
};

// The name of an input's dim that the model leaves unnamed.
std::string AnonymousSymbol(std::string_view input, int axis);

Dim Product(std::span<const Dim> dims);
std::optional<Ints> AsInts(std::span<const Dim> dims);
std::string ToString(std::span<const Dim> dims);
Truth Equal(std::span<const Dim> a, std::span<const Dim> b);

// False if no tensor can have both types.
bool Compatible(const Type& a, const Type& b);

// What holds for a value that has either type.
Type Join(const Type& a, const Type& b);

}  // namespace graphfuse
