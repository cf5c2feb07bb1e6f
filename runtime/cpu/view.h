// Where a tensor's elements lie. A transpose, a slice or a broadcast is another view of the same memory, and so is a
// change of layout that nobody has asked for yet: channels-last is only an order of strides.
#pragma once

#include <optional>

#include "graphfuse/ops/slices.h"

namespace graphfuse::cpu {

// A tensor's axes from the outermost in memory to the innermost.
using Order = Ints;

Order PlainOrder(int rank);

struct View {
  // Dense in `order`, from the start of the buffer.
  static View Dense(int buffer, DType dtype, Ints dims, const Order& order);

  bool operator==(const View&) const = default;
  bool exists() const { return buffer >= 0; }
  int rank() const { return static_cast<int>(dims.size()); }
  int64_t size() const { return Product(dims); }
  // Without the repeats of a broadcast.
  View Distinct() const;

  // The order that its strides suggest. The plain one if that serves too.
  Order order() const;
  bool IsDense(const Order& order) const;
  // If the innermost axis of `order` is dense and the others step evenly, as the rows of a matrix do: that step.
  std::optional<int64_t> RowStride(const Order& order) const;

  // The window counts its offset and its strides as if this view were dense.
  View Window(const StridedWindow& window) const;
  View Slice(int axis, int64_t begin, int64_t count) const;
  // Against `dims`, with which it ends.
  View Broadcast(const Ints& dims) const;
  // Nothing if no strides can say it.
  std::optional<View> Reshaped(const Ints& dims) const;
  // An order near its own, in which a dense copy can be reshaped to `dims`.
  Order OrderFor(const Ints& dims) const;

  int buffer = -1;
  DType dtype = DType::kUnknown;
  int64_t offset = 0;  // In elements, like the strides.
  Ints dims, strides;
};

// Among equals one that is not plain wins, since a kernel has chosen it.
Order OrderOfLargest(std::span<const View> views);

// values[order[0]], values[order[1]], ...
Ints InOrder(const Ints& values, const Order& order);

}  // namespace graphfuse::cpu
