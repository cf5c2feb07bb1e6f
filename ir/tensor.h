// Dense row-major tensors.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "graphfuse/ir/storage.h"
#include "graphfuse/ir/type.h"

namespace graphfuse {

// A dtype, a shape and shared bytes. Copies are cheap, and the bytes do not change once a tensor has been handed on.
// Bytes that lie in a mapped file may be unaligned.
class Tensor {
 public:
  Tensor() = default;  // Holds nothing.
  // Uninitialised. The size must be valid: see ByteSize.
  Tensor(DType dtype, Ints shape);
  // Borrows from `storage`. Fails if the size is invalid or the storage too short.
  static absl::StatusOr<Tensor> Within(std::shared_ptr<Storage> storage, size_t offset, DType dtype, Ints shape);

  template <typename T>
  static Tensor Of(const std::vector<T>& elements, Ints shape) {
    Tensor tensor(kDTypeOf<T>, std::move(shape));
    GF_CHECK(tensor.size() == std::ssize(elements));
    std::ranges::copy(elements, tensor.mutable_data<T>());
    return tensor;
  }
  template <typename T>
  static Tensor Vector(const std::vector<T>& elements) {
    return Of(elements, {std::ssize(elements)});
  }
  template <typename T>
  static Tensor Scalar(T element) {
    return Of<T>({element}, {});
  }
  // Seeded normal floats, or integers uniform in [0, 2 * spread].
  static Tensor Random(DType dtype, Ints shape, uint64_t seed, double mean = 0, double spread = 1);

  bool has_data() const { return storage_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  size_t byte_size() const { return size_ * SizeOf(dtype_); }
  Type type() const;  // With contents, if they are tracked.

  const std::shared_ptr<Storage>& storage() const { return storage_; }
  size_t offset() const { return offset_; }
  const std::byte* bytes() const { return storage_->data() + offset_; }
  std::byte* mutable_bytes() { return storage_->data() + offset_; }
  std::string_view text() const { return storage_->text().substr(offset_, byte_size()); }
  // Only for aligned tensors, such as those that To returns.
  template <typename T>
  const T* data() const {
    return reinterpret_cast<const T*>(bytes());
  }
  template <typename T>
  T* mutable_data() {
    return reinterpret_cast<T*>(mutable_bytes());
  }

  // The same bytes under another shape with as many elements.
  Tensor Reshaped(Ints shape) const;
  // Converted as a cast does, and aligned. Shares the bytes where nothing has to change.
  Tensor To(DType dtype) const;
  Tensor Copy() const;
  template <typename T>
  std::vector<T> ToVector() const {
    const Tensor converted = To(kDTypeOf<T>);
    return {converted.data<T>(), converted.data<T>() + size_};
  }

  bool AllFinite() const;
  double LargestMagnitude() const;  // Infinite if an element is NaN.
  bool IsSplat() const;             // Not empty, and every element has the same bits.
  // Same dtype, shape and bits, so 0.0 differs from -0.0.
  bool SameAs(const Tensor& other) const;

 private:
  std::shared_ptr<Storage> storage_;
  size_t offset_ = 0;
  int64_t size_ = 0;
  Ints shape_;
  DType dtype_ = DType::kUnknown;
};

// Fails for an unknown dtype, a negative dim, too many dims or a size past 2^46 bytes.
absl::StatusOr<size_t> ByteSize(DType dtype, std::span<const int64_t> shape);

template <typename T>
T LoadUnaligned(const std::byte* bytes, int64_t index) {
  T element;
  std::memcpy(&element, bytes + index * sizeof(T), sizeof(T));
  return element;
}

int64_t Product(std::span<const int64_t> dims);
Ints StridesOf(std::span<const int64_t> shape);  // In elements.

}  // namespace graphfuse
