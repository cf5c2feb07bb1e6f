#include "graphfuse/ops/indexing.h"

#include <cstring>

namespace graphfuse {
namespace {

// Steps an index through a shape in row-major order. False at the end.
bool Advance(Ints& index, const Ints& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

template <size_t kSize>
void SelectRow(const std::byte* from, const Ints& offsets, bool outside, const std::byte* fill, std::byte* to) {
  for (const int64_t offset : offsets) {
    std::memcpy(to, outside || offset < 0 ? fill : from + offset * kSize, kSize);
    to += kSize;
  }
}

}  // namespace

absl::StatusOr<Dims> BroadcastShapes(const Dims& a, const Dims& b) {
  Dims shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    std::optional<Dim> dim = Broadcast(a[a.size() - back], b[b.size() - back]);
    if (!dim) return Invalid("{} and {} do not broadcast", ToString(a), ToString(b));
    shape[shape.size() - back] = *std::move(dim);
  }
  return shape;
}

Ints BroadcastStrides(const Ints& shape, int rank) {
  Ints strides = StridesOf(shape);
  for (size_t i = 0; i < shape.size(); ++i) strides[i] *= shape[i] != 1;
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

void ForEachRun(const Ints& shape, std::span<const Ints> strides, absl::FunctionRef<void(const Run&)> visit) {
  if (Product(shape) == 0) return;
  // Trailing dims join the run as long as every tensor steps through them evenly.
  Run run{.first = 0, .count = 1, .step = {}};
  Ints outer = shape;
  for (; !outer.empty(); outer.pop_back()) {
    const size_t axis = outer.size() - 1;
    bool even = true;
    for (size_t t = 0; t < strides.size(); ++t) {
      if (run.count == 1) run.step[t] = strides[t][axis];
      even &= strides[t][axis] == run.step[t] * run.count;
    }
    if (!even && shape[axis] != 1) break;
    run.count *= shape[axis];
  }
  Ints index(outer.size());
  do {
    run.offset = {};
    for (size_t t = 0; t < strides.size(); ++t) {
      for (size_t axis = 0; axis < index.size(); ++axis) run.offset[t] += index[axis] * strides[t][axis];
    }
    visit(run);
    run.first += run.count;
  } while (Advance(index, outer));
}

Ints OffsetsOf(const Ints& shape, const Ints& strides) {
  Ints offsets;
  ForEachRun(shape, {&strides, 1}, [&](const Run& run) {
    for (int64_t i = 0; i < run.count; ++i) offsets.push_back(run.offset[0] + i * run.step[0]);
  });
  return offsets;
}

Ints Progression(int64_t count, int64_t step, int64_t first) {
  Ints offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = first + i * step;
  return offsets;
}

Tensor Select(const Tensor& x, const std::vector<Ints>& axes, const Tensor* fill) {
  if (axes.empty()) return x.Reshaped({});
  Ints shape;
  for (const Ints& offsets : axes) shape.push_back(std::ssize(offsets));
  Tensor result(x.dtype(), shape);
  if (result.size() == 0) return result;
  static constexpr std::array<std::byte, 8> kZero{};
  const size_t element = SizeOf(x.dtype()), row_bytes = element * shape.back();
  const auto select_row = element == 1   ? SelectRow<1>
                          : element == 2 ? SelectRow<2>
                          : element == 4 ? SelectRow<4>
                                         : SelectRow<8>;
  const Ints& row = axes.back();
  const bool contiguous = row[0] >= 0 && row == Progression(shape.back(), 1, row[0]);
  std::byte* to = result.mutable_bytes();
  Ints index(axes.size() - 1);
  do {
    int64_t base = 0;
    bool outside = false;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      outside |= axes[axis][index[axis]] < 0;
      base += axes[axis][index[axis]];
    }
    if (contiguous && !outside) {
      std::memcpy(to, x.bytes() + (base + row[0]) * element, row_bytes);
    } else {
      select_row(x.bytes() + (outside ? 0 : base * element), row, outside, fill ? fill->bytes() : kZero.data(), to);
    }
    to += row_bytes;
  } while (Advance(index, shape));
  return result;
}

Tensor Permute(const Tensor& x, const Ints& perm) {
  const Ints strides = StridesOf(x.shape());
  std::vector<Ints> axes;
  for (const int64_t axis : perm) axes.push_back(Progression(x.shape()[axis], strides[axis]));
  return Select(x, axes);
}

Lanes::Lanes(const Ints& shape, int first, int last) {
  const std::span<const int64_t> dims(shape);
  outer = Product(dims.first(first));
  length = Product(dims.subspan(first, last + 1 - first));
  inner = Product(dims.subspan(last + 1));
}

}  // namespace graphfuse
