#include "graphfuse/ir/dtype.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace graphfuse {
namespace {

constexpr std::array<std::string_view, 14> kNames = {"any", "bool", "i8",  "u8",  "i16",  "u16", "i32",
                                                     "u32", "i64",  "u64", "f16", "bf16", "f32", "f64"};

}  // namespace

std::string_view NameOf(DType dtype) { return kNames[static_cast<int>(dtype)]; }

std::optional<DType> DTypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

int SizeOf(DType dtype) {
  return dtype == DType::kUnknown ? 0 : VisitDType(dtype, [](auto element) -> int { return sizeof element; });
}

Float16::Float16(float value) : bits(std::signbit(value) ? 0x8000 : 0) {
  const float size = std::fabs(value);
  if (!(size < 65520.f)) {
    bits |= std::isnan(size) ? 0x7e00 : 0x7c00;
    return;
  }
  // A significand that rounds up to 2048 carries into the exponent, which is what is wanted.
  const int exponent = size < 0x1p-14f ? -14 : std::ilogb(size);
  bits |= ((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
}

Float16::operator float() const {
  const uint32_t shifted = (bits & 0x7fffU) << 13;
  const bool finite = (bits & 0x7c00) != 0x7c00;
  const float size = finite ? std::bit_cast<float>(shifted) * 0x1p112f : std::bit_cast<float>(shifted | 0x7f800000);
  return bits & 0x8000 ? -size : size;
}

BFloat16::BFloat16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  bits = std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
}

}  // namespace graphfuse
