#include "graphfuse/ir/tensor.h"

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <random>

namespace graphfuse {
namespace {

template <typename To, typename From>
To Convert(From from) {
  if constexpr (std::is_class_v<From>) {
    return Convert<To>(static_cast<float>(from));
  } else if constexpr (std::is_same_v<To, Bool8>) {
    return To(from != 0);
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(from));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    // Out of range is undefined in C++ and in the formats. This is what x86 gives.
    if (std::is_same_v<To, uint64_t> && from >= 0 && from < 0x1p64) return static_cast<To>(from);
    const bool fits = std::fabs(from) < (std::is_same_v<To, int32_t> ? 0x1p31 : 0x1p63);
    return fits ? static_cast<To>(static_cast<int64_t>(from)) : std::numeric_limits<To>::min();
  } else {
    return static_cast<To>(from);
  }
}

}  // namespace

absl::StatusOr<size_t> ByteSize(DType dtype, std::span<const int64_t> shape) {
  constexpr int64_t kMaxBytes = int64_t{1} << 46;
  if (dtype == DType::kUnknown) return Unsupported("the element type is not one that graphfuse computes with");
  if (shape.size() > kMaxRank) return Invalid("rank {} is above the limit of {}", shape.size(), kMaxRank);
  int64_t bytes = SizeOf(dtype);
  for (const int64_t dim : shape) {
    // Zeros are skipped, so that no partial product of a valid shape overflows.
    if (dim < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(dim, 1), &bytes) || bytes > kMaxBytes) {
      return Invalid("{} is not a valid size", Type::Static(dtype, shape).ToString());
    }
  }
  return Product(shape) == 0 ? 0 : bytes;
}

int64_t Product(std::span<const int64_t> dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

Ints StridesOf(std::span<const int64_t> shape) {
  Ints strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
  return strides;
}

Tensor::Tensor(DType dtype, Ints shape) : size_(Product(shape)), shape_(std::move(shape)), dtype_(dtype) {
  storage_ = Storage::Allocate(byte_size());
}

absl::StatusOr<Tensor> Tensor::Within(std::shared_ptr<Storage> storage, size_t offset, DType dtype, Ints shape) {
  GF_ASSIGN_OR_RETURN(const size_t bytes, ByteSize(dtype, shape));
  const size_t left = storage->size() - std::min(offset, storage->size());
  if (offset > storage->size() || bytes > left) {
    return Invalid("cut short: {} needs {} bytes, and {} are left", Type::Static(dtype, shape).ToString(), bytes, left);
  }
  Tensor tensor;
  tensor.storage_ = std::move(storage);
  tensor.offset_ = offset;
  tensor.size_ = Product(shape);
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  return tensor;
}

Tensor Tensor::Random(DType dtype, Ints shape, uint64_t seed, double mean, double spread) {
  Tensor tensor(DType::kF64, std::move(shape));
  std::mt19937_64 bits(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform(0, 2 * spread + 1);
  std::generate_n(tensor.mutable_data<double>(), tensor.size(),
                  [&] { return mean + (IsFloat(dtype) ? spread * normal(bits) : std::floor(uniform(bits))); });
  return tensor.To(dtype);
}

Type Tensor::type() const {
  Type type = Type::Static(dtype_, shape_);
  if (has_data() && !IsFloat(dtype_) && dtype_ != DType::kU64 && size_ <= kMaxTracked) {
    const Tensor wide = To(DType::kI64);
    type.contents.emplace(wide.data<int64_t>(), wide.data<int64_t>() + size_);
  }
  return type;
}

Tensor Tensor::Reshaped(Ints shape) const {
  GF_CHECK(Product(shape) == size_);
  Tensor tensor = *this;
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::To(DType dtype) const {
  if (dtype == dtype_) return reinterpret_cast<uintptr_t>(bytes()) % SizeOf(dtype) == 0 ? *this : Copy();
  Tensor result(dtype, shape_);
  VisitDType(dtype_, [&]<typename From>(From) {
    VisitDType(dtype, [from = bytes(), size = size_, &result]<typename Into>(Into) {
      Into* into = result.mutable_data<Into>();
      for (int64_t i = 0; i < size; ++i) into[i] = Convert<Into>(LoadUnaligned<From>(from, i));
    });
  });
  return result;
}

Tensor Tensor::Copy() const {
  Tensor copy(dtype_, shape_);
  std::memcpy(copy.mutable_bytes(), bytes(), byte_size());
  return copy;
}

bool Tensor::AllFinite() const {
  return !IsFloat(dtype_) || VisitDType(dtype_, [from = bytes(), size = size_]<typename T>(T) {
    using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
    int faults = 0;
    for (int64_t i = 0; i < size; ++i) faults |= !std::isfinite(Convert<Wide>(LoadUnaligned<T>(from, i)));
    return faults == 0;
  });
}

double Tensor::LargestMagnitude() const {
  double largest = 0;
  for (const double element : ToVector<double>())
    largest = std::max(largest, std::isnan(element) ? HUGE_VAL : std::fabs(element));
  return largest;
}

bool Tensor::IsSplat() const {
  return size_ > 0 && std::memcmp(bytes(), bytes() + SizeOf(dtype_), byte_size() - SizeOf(dtype_)) == 0;
}

bool Tensor::SameAs(const Tensor& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ && text() == other.text();
}

}  // namespace graphfuse
