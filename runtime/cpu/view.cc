#include "graphfuse/runtime/cpu/view.h"

#include <algorithm>
#include <limits>

#include "graphfuse/ops/indexing.h"

namespace graphfuse::cpu {

Order PlainOrder(int rank) { return Progression(rank, 1); }

Ints InOrder(const Ints& values, const Order& order) {
  Ints ordered(order.size());
  std::ranges::transform(order, ordered.begin(), [&](int64_t axis) { return values[axis]; });
  return ordered;
}

Order OrderOfLargest(std::span<const View> views) {
  const auto weight = [](const View& view) {
    return std::pair(view.Distinct().size(), view.order() != PlainOrder(view.rank()));
  };
  return std::ranges::max(views, {}, weight).order();
}

View View::Dense(int buffer, DType dtype, Ints dims, const Order& order) {
  Ints strides(dims.size());
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) strides[order[i]] = std::exchange(stride, stride * dims[order[i]]);
  return {buffer, dtype, 0, std::move(dims), std::move(strides)};
}

View View::Distinct() const {
  View view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides[axis] == 0) view.dims[axis] = std::min<int64_t>(dims[axis], 1);
  }
  return view;
}

Order View::order() const {
  // An axis that does not step says nothing, and keeps its place.
  Order order = PlainOrder(rank()), stepping;
  const auto steps = [&](int64_t axis) { return dims[axis] > 1 && strides[axis] != 0; };
  std::ranges::copy_if(order, std::back_inserter(stepping), steps);
  std::ranges::stable_sort(stepping, std::greater(), [&](int64_t axis) { return std::abs(strides[axis]); });
  for (auto next = stepping.begin(); int64_t & axis : order) {
    if (steps(axis)) axis = *next++;
  }
  return order;
}

bool View::IsDense(const Order& order) const {
  return size() == 0 || RowStride(order) == (order.empty() ? 1 : dims[order.back()]);
}

std::optional<int64_t> View::RowStride(const Order& order) const {
  if (order.empty()) return 1;
  if (dims[order.back()] != 1 && strides[order.back()] != 1) return std::nullopt;
  int64_t stride = dims[order.back()], rows = 1;
  for (size_t i = order.size() - 1; i-- > 0; rows *= dims[order[i]]) {
    if (dims[order[i]] == 1) continue;
    if (rows == 1) stride = strides[order[i]];
    if (stride < 0 || strides[order[i]] != stride * rows) return std::nullopt;
  }
  return stride;
}

View View::Window(const StridedWindow& window) const {
  const auto translate = [&](int64_t dense) {
    int64_t actual = 0, rest = std::abs(dense);
    for (int axis = rank(); rest > 0 && axis-- > 0; rest /= dims[axis]) actual += rest % dims[axis] * strides[axis];
    return dense < 0 ? -actual : actual;
  };
  View view{buffer, dtype, offset + (Product(window.shape) > 0 ? translate(window.offset) : 0), window.shape,
            window.strides};
  std::ranges::transform(view.strides, view.strides.begin(), translate);
  return view;
}

View View::Slice(int axis, int64_t begin, int64_t count) const {
  View view = *this;
  view.offset += begin * strides[axis], view.dims[axis] = count;
  return view;
}

View View::Broadcast(const Ints& wider) const {
  View view{buffer, dtype, offset, wider, Ints(wider.size())};
  for (int i = 1; i <= rank(); ++i) view.strides.end()[-i] = dims.end()[-i] == 1 ? 0 : strides.end()[-i];
  return view;
}

std::optional<View> View::Reshaped(const Ints& other) const {
  View view{buffer, dtype, offset, other, StridesOf(other)};
  if (size() == 0) return view;
  // `left` elements remain of a run of this view's axes that steps evenly, by `stride`.
  int64_t left = 1, stride = 1;
  for (int axis = view.rank(), source = rank(); axis-- > 0;) {
    while (left % other[axis] != 0) {
      if (dims[--source] == 1) continue;
      if (left == 1) stride = strides[source];
      if (strides[source] != stride * left) return std::nullopt;
      left *= dims[source];
    }
    view.strides[axis] = std::exchange(stride, stride * other[axis]);
    left /= other[axis];
  }
  return view;
}

Order View::OrderFor(const Ints& other) const {
  // The axes that the reshape merges stay together, and each such group goes where its least stride puts it.
  Ints least(rank());
  auto next = other.begin();
  for (int64_t first = 0, axis = 0, own = 1, others = 1; axis < rank(); ++axis) {
    for (own *= dims[axis]; others < own;) others *= *next++;
    if (own != others) continue;
    int64_t stride = std::numeric_limits<int64_t>::max();
    for (int64_t i = first; i <= axis; ++i) {
      if (dims[i] > 1 && strides[i] != 0) stride = std::min(stride, std::abs(strides[i]));
    }
    std::fill(least.begin() + std::exchange(first, axis + 1), least.begin() + axis + 1, stride);
  }
  Order order = PlainOrder(rank());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return least[axis]; });
  return order;
}

}  // namespace graphfuse::cpu
