// Element types.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "graphfuse/ir/status.h"

namespace graphfuse {

// kUnknown stands for all that we do not compute with: strings, complex numbers, 8-bit floats, tensor arrays.
enum class DType : uint8_t { kUnknown, kBool, kI8, kU8, kI16, kU16, kI32, kU32, kI64, kU64, kF16, kBF16, kF32, kF64 };

std::string_view NameOf(DType dtype);
std::optional<DType> DTypeNamed(std::string_view name);
int SizeOf(DType dtype);  // In bytes; 0 for kUnknown.

inline bool IsFloat(DType dtype) { return dtype >= DType::kF16; }
inline bool IsHalf(DType dtype) { return dtype == DType::kF16 || dtype == DType::kBF16; }
inline bool IsInteger(DType dtype) { return dtype >= DType::kI8 && dtype <= DType::kU64; }

// Storage types. Each converts from and to float, rounding to nearest even.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  uint16_t bits;
};

// A byte, because a file may hold other values than 0 and 1 where a bool may not.
struct Bool8 {
  Bool8() = default;
  explicit Bool8(float value) : bits(value != 0) {}
  explicit operator float() const { return bits != 0; }
  uint8_t bits;
};

// Calls `visit(T())` with the storage type of a known `dtype`.
template <typename Visitor>
decltype(auto) VisitDType(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::kBool: return visit(Bool8());
    case DType::kI8: return visit(int8_t());
    case DType::kU8: return visit(uint8_t());
    case DType::kI16: return visit(int16_t());
    case DType::kU16: return visit(uint16_t());
    case DType::kI32: return visit(int32_t());
    case DType::kU32: return visit(uint32_t());
    case DType::kI64: return visit(int64_t());
    case DType::kU64: return visit(uint64_t());
    case DType::kF16: return visit(Float16());
    case DType::kBF16: return visit(BFloat16());
    case DType::kF32: return visit(float());
    case DType::kF64: return visit(double());
    case DType::kUnknown: break;
  }
  CheckFailed(__FILE__, __LINE__, "dtype is known");
}

// The types that arithmetic is done in.
template <typename T>
inline constexpr DType kDTypeOf = DType::kUnknown;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::kI64;
template <>
inline constexpr DType kDTypeOf<float> = DType::kF32;
template <>
inline constexpr DType kDTypeOf<double> = DType::kF64;

}  // namespace graphfuse
