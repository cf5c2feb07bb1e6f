// Transcendental functions of vectors, good to a few ulps over all floats. Highway's own lack erf and do not reach the
// ends of the range. The coefficients are minimax fits of the relative error. Included once for each target.
#if defined(GRAPHFUSE_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPHFUSE_KERNELS_MATH_INL_H
#undef GRAPHFUSE_KERNELS_MATH_INL_H
#else
#define GRAPHFUSE_KERNELS_MATH_INL_H
#endif

#include <numbers>

#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {

// Lowest power first.
template <typename... Floats>
HWY_INLINE Vector Polynomial(Vector x, float first, Floats... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(first);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(first));
  }
}

// These keep a NaN. Min and Max do that only on x86, which gives the second operand when in doubt.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_INLINE Vector AtMost(Vector x, float limit) { return hn::Min(Splat(limit), x); }
HWY_INLINE Vector AtLeast(Vector x, float limit) { return hn::Max(Splat(limit), x); }
#else
HWY_INLINE Vector AtMost(Vector x, float limit) { return hn::IfThenElse(x > Splat(limit), Splat(limit), x); }
HWY_INLINE Vector AtLeast(Vector x, float limit) { return hn::IfThenElse(x < Splat(limit), Splat(limit), x); }
#endif

// NaN if either is.
HWY_INLINE Vector Larger(Vector a, Vector b) { return hn::IfThenElse(hn::Or(a > b, hn::IsNaN(a)), a, b); }
HWY_INLINE Vector Smaller(Vector a, Vector b) { return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(a)), a, b); }

// A value as high + low, where `low` holds what rounding took from `high`. An exponent needs this: a rounding error
// in an exponent of 80 is 64 ulps of the result.
struct Wide {
  Vector high;
  Vector low;
};

HWY_INLINE Wide Widen(Vector x) { return {x, Splat(0)}; }
HWY_INLINE Wide Widen(double x) {
  const auto high = static_cast<float>(x);
  return {Splat(high), Splat(static_cast<float>(x - high))};
}

HWY_INLINE Wide ExactProduct(Vector a, Vector b) {
  const Vector high = a * b;
#if HWY_NATIVE_FMA
  return {high, hn::MulSub(a, b, high)};
#else
  // Dekker's method: products of 12-bit halves are exact.
  const Vector top_bits = hn::BitCast(Tag(), hn::Set(hn::RebindToUnsigned<Tag>(), 0xfffff000));
  const Vector a1 = hn::And(a, top_bits), a2 = a - a1, b1 = hn::And(b, top_bits), b2 = b - b1;
  return {high, a1 * b1 - high + a1 * b2 + a2 * b1 + a2 * b2};
#endif
}

HWY_INLINE Wide Multiply(const Wide& a, const Wide& b) {
  const Wide product = ExactProduct(a.high, b.high);
  return {product.high, hn::MulAdd(a.high, b.low, hn::MulAdd(a.low, b.high, product.low))};
}

// For terms that are not negative.
HWY_INLINE Wide AddPositive(const Wide& a, const Wide& b) {
  const Vector high = a.high + b.high;
  return {high, hn::Min(a.high, b.high) - (high - hn::Max(a.high, b.high)) + (a.low + b.low)};
}

// The first part of ln 2 is so short that its product with an exponent is exact.
constexpr float kLn2High = 0x1.63p-1f, kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

// For |r| <= ln(2) / 2.
HWY_INLINE Vector ExpNearZero(Vector r) {
  return Polynomial(r, 1.f, 1.f, 0.49999994f, 0.166665152f, 0.041668456f, 0.00836941041f, 0.00138131611f);
}

// e^x for x <= 0 or NaN, but 0 where that is not a normal float. It serves for weights whose sum is at least 1.
HWY_INLINE Vector ExpOrZero(Vector x) {
  // Adding this rounds to an integer, and leaves n + 127 in the low bits.
  const Vector rounder = Splat(0x1.8p23f + 127);
  const Vector rounded = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), rounder), n = rounded - rounder;
  const Vector r = hn::NegMulAdd(n, Splat(kLn2Low), hn::NegMulAdd(n, Splat(kLn2High), x));
  const Vector power = hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded)));
  return hn::IfThenZeroElse(x < Splat(-87), ExpNearZero(r) * power);
}

// e^x = 2^n * e^r, with n the integer nearest to x / ln 2. Needs x <= 89, or NaN.
HWY_INLINE Vector ExpOfBounded(const Wide& x) {
  // Adding this rounds to an integer, and leaves n + 2 * 127 in the low bits.
  const Vector rounder = Splat(0x1.8p23f + 254);
  const Vector rounded = hn::MulAdd(x.high, Splat(std::numbers::log2e_v<float>), rounder);
  const Vector n = rounded - rounder;
  const Vector e_r = ExpNearZero(hn::NegMulAdd(n, Splat(kLn2High), x.high) + hn::NegMulAdd(n, Splat(kLn2Low), x.low));
  // 2^n comes as two factors, each of which is a normal float even where the result is not.
  const auto exponents = hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded);
  const auto half = hn::ShiftRight<1>(exponents);
  const Vector first = hn::BitCast(Tag(), hn::ShiftLeft<23>(half));
  const Vector second = hn::BitCast(Tag(), hn::ShiftLeft<23>(exponents - half));
  const auto vanishes = x.high < Splat(-104);
  return hn::IfThenZeroElse(vanishes, e_r * first) * hn::IfThenZeroElse(vanishes, second);
}

HWY_INLINE Vector Exp(Vector x) { return ExpOfBounded(Widen(AtMost(x, 89))); }

// 1 / (1 + e^-z), where z has the sign of `sign`, given e^-|z|, which cannot overflow.
HWY_INLINE Vector Logistic(Vector sign, Vector decay) {
  return hn::IfThenElse(sign < Splat(0), decay, Splat(1)) / (Splat(1) + decay);
}

// The probability that a standard normal variable exceeds a >= 0, as e^(-a^2 / 2) times a rational function.
HWY_INLINE Vector NormalTail(Vector a) {
  a = AtMost(a, 15);
  const Vector above = Polynomial(a, 0.5f, 0.438577712f, 0.18341811f, 0.0406871624f, 0.00412198855f);
  const Vector below = Polynomial(a, 1.f, 1.67504025f, 1.20332086f, 0.469946653f, 0.101993836f, 0.0103321783f);
  return ExpOfBounded(ExactProduct(a, a * Splat(-0.5f))) * (above / below);
}

HWY_INLINE Vector Relu(Vector x) { return AtLeast(x, 0); }
HWY_INLINE Vector Clip(Vector x, float low, float high) { return AtMost(AtLeast(x, low), high); }
HWY_INLINE Vector LeakyRelu(Vector x, Vector slope) { return hn::IfThenElse(x < Splat(0), x * slope, x); }
HWY_INLINE Vector HardSigmoid(Vector x, float slope, float offset) {
  return Clip(hn::MulAdd(x, Splat(slope), Splat(offset)), 0, 1);
}
HWY_INLINE Vector HardSwish(Vector x) { return x * HardSigmoid(x, 1.f / 6, 0.5f); }
HWY_INLINE Vector Sigmoid(Vector x) { return Logistic(x, ExpOfBounded(Widen(hn::Neg(hn::Abs(x))))); }
HWY_INLINE Vector Silu(Vector x) { return x * Sigmoid(x); }

// x * (1 + erf(x / sqrt 2)) / 2, without the cancellation of that sum at negative x.
HWY_INLINE Vector Gelu(Vector x) {
  const Vector tail = NormalTail(hn::Abs(x));
  return x * hn::IfThenElse(x < Splat(0), tail, Splat(1) - tail);
}

// x * (1 + tanh(u)) / 2 = x * sigmoid(2 u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi, kCubic = 0.044715 * kLinear;
  const Vector a = AtMost(hn::Abs(x), 15);
  const Wide slope = AddPositive(Widen(kLinear), Multiply(Widen(kCubic), ExactProduct(a, a)));
  return x * Logistic(x, ExpOfBounded(Multiply(Widen(hn::Neg(a)), slope)));
}

HWY_INLINE Vector Tanh(Vector x) {
  const Vector a = hn::Abs(x), square = a * a;
  const Vector series = Polynomial(square, -0.333332807f, 0.133314416f, -0.0537397154f, 0.020639088f, -0.00570498733f);
  const Vector decay = ExpOfBounded(Widen(a * Splat(-2)));
  const Vector far = Splat(1) - (decay + decay) / (Splat(1) + decay);
  return hn::CopySign(hn::IfThenElse(a < Splat(0.625f), hn::MulAdd(series * square, a, a), far), x);
}

HWY_INLINE Vector Erf(Vector x) {
  const Vector a = hn::Abs(x);
  const Vector series = Polynomial(a * a, 0.128379166f, -0.37612626f, 0.112835854f, -0.0268538129f, 0.00518832961f,
                                   -0.000801020826f, 7.85390657e-05f);
  const Vector far = hn::NegMulAdd(Splat(2), NormalTail(a * Splat(std::numbers::sqrt2_v<float>)), Splat(1));
  return hn::CopySign(hn::IfThenElse(a < Splat(1), hn::MulAdd(series, a, a), far), x);
}

}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
