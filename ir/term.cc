#include "graphfuse/ir/term.h"

namespace graphfuse {
namespace {

template <typename T, typename Convert>
std::optional<std::vector<T>> ConvertAll(const Term::List* list, Convert convert) {
  if (list == nullptr) return std::nullopt;
  std::vector<T> items;
  for (const Term& term : *list) {
    const auto item = std::invoke(convert, term);
    if (!item) return std::nullopt;
    items.push_back(*item);
  }
  return items;
}

template <typename T>
bool BothEqual(const Term& a, const Term& b) {
  return a.As<T>() && b.As<T>() && *a.As<T>() == *b.As<T>();
}

}  // namespace

Term::Term(Value* value) {
  if (value != nullptr) data_ = value;
}

Term Term::Of(const Attribute& attribute) {
  return std::visit(
      []<typename T>(const T& value) -> Term {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return Unknown();
        } else if constexpr (std::is_constructible_v<Term, T>) {
          return value;
        } else {
          return ListOf(value);
        }
      },
      attribute);
}

std::optional<int64_t> Term::AsInt() const {
  if (const Dim* dim = As<Dim>(); dim && dim->is_static()) return dim->value();
  return std::nullopt;
}

std::optional<double> Term::AsNumber() const {
  if (const auto* real = As<double>()) return *real;
  return AsInt();
}

std::optional<Dims> Term::AsDims() const { return ConvertAll<Dim>(As<List>(), &Term::As<Dim>); }

Truth Term::IsTrue() const {
  if (const auto* flag = As<bool>()) return TruthOf(*flag);
  if (const auto* dim = As<Dim>()) return Not(Equal(*dim, Dim(0)));
  if (const auto* real = As<double>()) return TruthOf(*real != 0);
  if (const auto* text = As<std::string>()) return TruthOf(!text->empty());
  if (const auto* list = As<List>()) return TruthOf(!list->empty());
  return TruthOf(!is_none());
}

absl::StatusOr<Attribute> Term::ToAttribute() const {
  if (const auto* flag = As<bool>()) return *flag;
  if (const auto whole = AsInt()) return *whole;
  if (const auto* real = As<double>()) return *real;
  if (const auto* text = As<std::string>()) return *text;
  if (auto ints = ConvertAll<int64_t>(As<List>(), &Term::AsInt)) return *std::move(ints);
  if (auto floats = ConvertAll<double>(As<List>(), &Term::AsNumber)) return *std::move(floats);
  if (auto strings = ConvertAll<std::string>(As<List>(), &Term::As<std::string>)) return *std::move(strings);
  return Invalid("{} is not a static number, string or list", ToString());
}

std::string Term::ToString() const {
  if (is_none()) return "none";
  if (const auto* dim = As<Dim>()) return dim->ToString();
  if (const auto* list = As<List>()) return "[" + Join(*list, &Term::ToString) + "]";
  if (const auto* attributes = As<Attributes>()) return attributes->ToString();
  if (value() != nullptr) return fmt::format("{}: {}", SpellName(value()->name()), value()->type().ToString());
  return graphfuse::ToString(*ToAttribute());
}

Truth Equal(const Term& a, const Term& b) {
  if (a.is_unknown() || b.is_unknown()) return Truth::kUnknown;
  if (a.As<Dim>() && b.As<Dim>()) return Equal(*a.As<Dim>(), *b.As<Dim>());
  if (a.AsNumber() && b.AsNumber()) return TruthOf(a.AsNumber() == b.AsNumber());
  if ((a.As<Dim>() && b.As<double>()) || (a.As<double>() && b.As<Dim>())) return Truth::kUnknown;
  if (const auto *left = a.As<Term::List>(), *right = b.As<Term::List>(); left && right) {
    Truth all = TruthOf(left->size() == right->size());
    for (size_t i = 0; i < left->size() && all != Truth::kNo; ++i) all = And(all, Equal((*left)[i], (*right)[i]));
    return all;
  }
  return TruthOf((a.is_none() && b.is_none()) || BothEqual<bool>(a, b) || BothEqual<std::string>(a, b) ||
                 BothEqual<Value*>(a, b) || BothEqual<Attributes>(a, b));
}

}  // namespace graphfuse
