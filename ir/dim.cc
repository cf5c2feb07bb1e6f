#include "graphfuse/ir/dim.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "graphfuse/ir/strings.h"

namespace graphfuse {
namespace {

// Larger expressions prove nothing useful, and would grow without bound in a deep model.
constexpr size_t kMaxTerms = 16, kMaxDegree = 8, kMaxAtomText = 400;

// A symbol, or a non-negative expression that is no polynomial. Atoms are equal when their texts are.
struct Atom {
  std::string text;
  std::string name;            // Of a symbol.
  std::vector<Dim> broadcast;  // The operands of a broadcast, in the order of their texts.
  bool local = false;
  std::optional<Dim> capped;  // The size in min(size, limit), where the limit is above 1.
};
using AtomPtr = std::shared_ptr<const Atom>;
using Factors = std::vector<AtomPtr>;  // Sorted.

bool AtomLess(const AtomPtr& a, const AtomPtr& b) { return a != b && a->text < b->text; }

bool FactorsLess(const Factors& a, const Factors& b) {
  return a.size() != b.size() ? a.size() > b.size() : std::ranges::lexicographical_compare(a, b, AtomLess);
}

bool SameFactors(const Factors& a, const Factors& b) {
  return std::ranges::equal(a, b, [](const AtomPtr& x, const AtomPtr& y) { return x == y || x->text == y->text; });
}

struct Monomial {
  int64_t coefficient;
  Factors factors;
};
using Monomials = std::vector<Monomial>;

int64_t FloorDivide(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

}  // namespace

struct Dim::Polynomial {
  Monomials terms;  // Sorted, with no zero coefficient. None at all means unknown.

  static Monomials TermsOf(const Dim& dim) {
    return dim.is_static() ? Monomials{{dim.value_, {}}} : dim.polynomial_->terms;
  }

  static Dim Normalize(Monomials terms) {
    std::ranges::sort(terms, FactorsLess, &Monomial::factors);
    Monomials merged;
    for (Monomial& term : terms) {
      if (term.factors.size() > kMaxDegree) return Unknown();
      if (merged.empty() || !SameFactors(merged.back().factors, term.factors)) {
        merged.push_back(std::move(term));
      } else if (__builtin_add_overflow(merged.back().coefficient, term.coefficient, &merged.back().coefficient)) {
        return Unknown();
      }
    }
    std::erase_if(merged, [](const Monomial& term) { return term.coefficient == 0; });
    if (merged.empty()) return 0;
    if (merged[0].factors.empty()) return merged[0].coefficient;
    return merged.size() > kMaxTerms ? Unknown() : Wrap(std::move(merged));
  }

  static Dim Wrap(Monomials terms) {
    Dim dim;
    dim.polynomial_ = std::make_shared<Polynomial>(Polynomial{std::move(terms)});
    return dim;
  }

  static Dim Of(Atom atom) {
    if (atom.name.empty() && atom.text.size() > kMaxAtomText) return Unknown();
    return Wrap({{1, {std::make_shared<Atom>(std::move(atom))}}});
  }

  static const Atom* SoleAtom(const Dim& dim) {
    if (dim.is_static() || dim.polynomial_->terms.size() != 1) return nullptr;
    const Monomial& term = dim.polynomial_->terms[0];
    return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
  }

  // a / b, by long division, if that leaves nothing.
  static std::optional<Dim> DivideExactly(Dim a, const Dim& b) {
    const Monomial divisor = TermsOf(b)[0];
    if (divisor.coefficient <= 0) return std::nullopt;
    Dim quotient = 0;
    for (size_t step = 0; step < kMaxTerms && !a.is_unknown() && !a.Is(0); ++step) {
      const Monomial term = TermsOf(a)[0];
      Factors left;
      std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(left), AtomLess);
      if (left.size() + divisor.factors.size() != term.factors.size()) return std::nullopt;
      if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
      const Dim part = Normalize({{term.coefficient / divisor.coefficient, std::move(left)}});
      quotient = quotient + part;
      a = a - part * b;
    }
    return a.Is(0) ? std::optional(quotient) : std::nullopt;
  }
};

Dim Dim::Unknown() {
  static const Polynomial kNoTerms;
  Dim dim;
  dim.polynomial_ = {std::shared_ptr<void>(), &kNoTerms};
  return dim;
}

Dim Dim::Symbol(std::string_view name) { return Polynomial::Of({.text = SpellName(name), .name = std::string(name)}); }

Dim Dim::Local(int64_t id) { return Polynomial::Of({.text = fmt::format("?{}", id), .local = true}); }

bool Dim::is_unknown() const { return polynomial_ != nullptr && polynomial_->terms.empty(); }

std::optional<std::string_view> Dim::symbol_name() const {
  const Atom* atom = Polynomial::SoleAtom(*this);
  if (atom == nullptr || atom->name.empty()) return std::nullopt;
  return atom->name;
}

bool Dim::HasLocalSymbol() const {
  return !is_static() && std::ranges::any_of(polynomial_->terms, [](const Monomial& term) {
    return std::ranges::any_of(term.factors, [](const AtomPtr& atom) { return atom->local; });
  });
}

Truth Dim::IsNonNegative() const {
  if (is_static()) return TruthOf(value_ >= 0);
  if (is_unknown()) return Truth::kUnknown;
  const Monomials& terms = polynomial_->terms;
  const size_t negative = std::ranges::count_if(terms, [](const Monomial& term) { return term.coefficient < 0; });
  if (negative == 0) return Truth::kYes;
  return negative == terms.size() && terms.back().factors.empty() ? Truth::kNo : Truth::kUnknown;
}

std::string Dim::ToString() const {
  if (is_static()) return std::to_string(value_);
  if (is_unknown()) return "?";
  std::string text;
  for (const auto& [coefficient, factors] : polynomial_->terms) {
    if (coefficient > 0 && !text.empty()) text += '+';
    if (factors.empty() || coefficient != 1) text += fmt::format("{}{}", coefficient, factors.empty() ? "" : "*");
    text += Join(factors, &Atom::text, "*");
  }
  return text;
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.is_static() || b.is_static()) return a.polynomial_ == b.polynomial_ && a.value_ == b.value_;
  if (a.is_unknown()) return false;
  return a.polynomial_ == b.polynomial_ ||
         std::ranges::equal(a.polynomial_->terms, b.polynomial_->terms, [](const Monomial& x, const Monomial& y) {
           return x.coefficient == y.coefficient && SameFactors(x.factors, y.factors);
         });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.Is(0)) return b;
  if (b.Is(0)) return a;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (int64_t sum = 0; a.is_static() && b.is_static()) {
    return __builtin_add_overflow(a.value_, b.value_, &sum) ? Dim::Unknown() : sum;
  }
  Monomials terms = Dim::Polynomial::TermsOf(a);
  std::ranges::copy(Dim::Polynomial::TermsOf(b), std::back_inserter(terms));
  return Dim::Polynomial::Normalize(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.Is(1) || b.Is(0)) return b;
  if (b.Is(1) || a.Is(0)) return a;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (int64_t product = 0; a.is_static() && b.is_static()) {
    return __builtin_mul_overflow(a.value_, b.value_, &product) ? Dim::Unknown() : product;
  }
  Monomials terms;
  for (const Monomial& x : Dim::Polynomial::TermsOf(a)) {
    for (const Monomial& y : Dim::Polynomial::TermsOf(b)) {
      Monomial& term = terms.emplace_back();
      if (__builtin_mul_overflow(x.coefficient, y.coefficient, &term.coefficient)) return Dim::Unknown();
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), AtomLess);
    }
  }
  return Dim::Polynomial::Normalize(std::move(terms));
}

Dim FloorDiv(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown() || b.Is(0)) return Dim::Unknown();
  if (b.Is(1) || b.Is(-1)) return a * b;
  if (a.is_static() && b.is_static()) return FloorDivide(a.value_, b.value_);
  if (a == b) return 1;
  if (std::optional<Dim> quotient = Dim::Polynomial::DivideExactly(a, b)) return *quotient;
  if (!b.is_static() || b.value_ < 0) return Dim::Unknown();
  // Whole multiples of b leave the division, so that equal quotients are spelled alike.
  Monomials whole = Dim::Polynomial::TermsOf(a);
  for (Monomial& term : whole) term.coefficient = FloorDivide(term.coefficient, b.value_);
  Dim quotient = Dim::Polynomial::Normalize(std::move(whole));
  Dim rest = a - quotient * b;
  if (rest.is_unknown()) return rest;
  if (rest.is_static()) return quotient;
  std::string text = fmt::format("(({})//{})", rest.ToString(), b.value_);
  return quotient + Dim::Polynomial::Of({.text = std::move(text), .local = rest.HasLocalSymbol()});
}

Dim Capped(const Dim& size, int64_t limit) {
  if (size.is_static()) return std::min(size.value(), limit);
  if (size.is_unknown() || limit < 2) return Dim::Unknown();
  return Dim::Polynomial::Of(
      {.text = fmt::format("min({}, {})", size.ToString(), limit), .local = size.HasLocalSymbol(), .capped = size});
}

std::optional<Dim> Broadcast(const Dim& a, const Dim& b) {
  if (b.Is(1) || a == b) return a;
  if (a.Is(1)) return b;
  if (a.is_static() && b.is_static()) return std::nullopt;
  if (a.is_static() || b.is_static()) return a.is_static() ? a : b;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  const Atom *atom_a = Dim::Polynomial::SoleAtom(a), *atom_b = Dim::Polynomial::SoleAtom(b);
  // Position tables are cut to the length. Past their end the two sizes differ and neither is 1, so the run fails.
  if (atom_b && atom_b->capped == a) return a;
  if (atom_a && atom_a->capped == b) return b;
  // The result is named by the set of its sources, so broadcasting against one of them again changes nothing.
  const std::vector<Dim> from_a = atom_a && !atom_a->broadcast.empty() ? atom_a->broadcast : std::vector{a};
  const std::vector<Dim> from_b = atom_b && !atom_b->broadcast.empty() ? atom_b->broadcast : std::vector{b};
  std::vector<Dim> sources = from_a;
  std::ranges::copy_if(from_b, std::back_inserter(sources), [&](const Dim& dim) { return !Contains(from_a, dim); });
  if (sources.size() == from_a.size()) return a;
  if (sources.size() == from_b.size()) return b;
  std::ranges::sort(sources, {}, &Dim::ToString);
  std::string text = sources[0].ToString();
  for (size_t i = 1; i < sources.size(); ++i) text = fmt::format("broadcast({}, {})", text, sources[i].ToString());
  return Dim::Polynomial::Of(
      {.text = std::move(text), .broadcast = std::move(sources), .local = a.HasLocalSymbol() || b.HasLocalSymbol()});
}

Truth Equal(const Dim& a, const Dim& b) {
  if (a == b) return Truth::kYes;
  return And(LessEqual(a, b), LessEqual(b, a)) == Truth::kNo ? Truth::kNo : Truth::kUnknown;
}

Truth LessEqual(const Dim& a, const Dim& b) {
  return a.is_static() && b.is_static() ? TruthOf(a.value() <= b.value()) : (b - a).IsNonNegative();
}

}  // namespace graphfuse
