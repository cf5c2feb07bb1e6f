// Walking and rearranging row-major tensors, for plain evaluation.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <span>
#include <vector>

#include "graphfuse/ir/tensor.h"

namespace graphfuse {

// NumPy's broadcast of two shapes.
absl::StatusOr<Dims> BroadcastShapes(const Dims& a, const Dims& b);

// The strides with which a tensor of `shape` is read when it is broadcast to `rank` dims: 0 where it repeats.
Ints BroadcastStrides(const Ints& shape, int rank);

// A run of consecutive elements of the walked shape, and where it lies in up to three strided tensors.
struct Run {
  int64_t first, count;
  std::array<int64_t, 3> offset, step;
};
void ForEachRun(const Ints& shape, std::span<const Ints> strides, absl::FunctionRef<void(const Run&)> visit);

// The offset in a strided tensor of each element of `shape`.
Ints OffsetsOf(const Ints& shape, const Ints& strides);

// `count` offsets from `first` on, `step` apart.
Ints Progression(int64_t count, int64_t step, int64_t first = 0);

// The tensor whose element (i, j, ...) is x's at offset axes[0][i] + axes[1][j] + .... Where one of those is negative,
// it is the one element of `fill`, or zero if that is null.
Tensor Select(const Tensor& x, const std::vector<Ints>& axes, const Tensor* fill = nullptr);

Tensor Permute(const Tensor& x, const Ints& perm);

// A shape seen as [outer, length, inner] around the dims from `first` to `last`.
struct Lanes {
  Lanes(const Ints& shape, int first, int last);
  int64_t count() const { return outer * inner; }
  // The offset of element `i` of a lane.
  int64_t At(int64_t lane, int64_t i) const { return (lane / inner * length + i) * inner + lane % inner; }

  int64_t outer, length, inner;
};

}  // namespace graphfuse
