// Symbolic sizes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace graphfuse {

// What can be proved about a claim. Guards refuse on kUnknown as they do on kNo.
enum class Truth : uint8_t { kNo, kYes, kUnknown };

inline Truth TruthOf(bool holds) { return holds ? Truth::kYes : Truth::kNo; }
inline Truth Not(Truth a) { return a == Truth::kUnknown ? a : TruthOf(a == Truth::kNo); }
inline Truth And(Truth a, Truth b) { return a == Truth::kYes || b == Truth::kNo ? b : a; }

// An integer: static, a polynomial over non-negative symbols (`B*S`, `past+S`), or unknown. Immutable and cheap to
// copy. Arithmetic that overflows, or that involves an unknown, gives an unknown.
class Dim {
 public:
  Dim(int64_t value = 0) : value_(value) {}  // NOLINT(google-explicit-constructor)
  static Dim Unknown();
  // A size that is fixed for a whole run, such as an input's.
  static Dim Symbol(std::string_view name);
  // A size that one value has each time it is computed. Printed as `?id`.
  static Dim Local(int64_t id);

  bool is_static() const { return polynomial_ == nullptr; }
  bool is_unknown() const;
  int64_t value() const { return value_; }  // Only if static.
  bool Is(int64_t value) const { return is_static() && value_ == value; }
  std::optional<std::string_view> symbol_name() const;
  bool HasLocalSymbol() const;
  Truth IsNonNegative() const;

  // An expression of the text form.
  std::string ToString() const;

  // True only where equality is proved, so an unknown does not equal itself.
  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  // Rounds toward minus infinity. Unknown for a zero divisor.
  friend Dim FloorDiv(const Dim& a, const Dim& b);
  // The lesser of a non-negative size and a limit.
  friend Dim Capped(const Dim& size, int64_t limit);
  // The size that two broadcast operands agree on; nothing if they provably cannot.
  friend std::optional<Dim> Broadcast(const Dim& a, const Dim& b);

  struct Polynomial;

 private:
  int64_t value_;
  std::shared_ptr<const Polynomial> polynomial_;
};

Truth Equal(const Dim& a, const Dim& b);
Truth LessEqual(const Dim& a, const Dim& b);

}  // namespace graphfuse
