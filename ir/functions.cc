#include "graphfuse/ir/functions.h"

#include <cmath>
#include <numeric>

namespace graphfuse {
namespace {

using Arguments = std::span<const Term>;
using Result = absl::StatusOr<Term>;
using List = Term::List;

absl::Status Misfit(Arguments arguments) { return Invalid("does not apply to {}", Join(arguments, &Term::ToString)); }

bool IsNumeric(const Term& term) { return term.As<Dim>() || term.As<double>(); }

// Integers stay integers, and may be symbolic. One float makes both floats.
template <typename OnDims, typename OnFloats>
Result Numeric(Arguments a, OnDims on_dims, OnFloats on_floats) {
  if (a[0].As<Dim>() && a[1].As<Dim>()) return Term(on_dims(*a[0].As<Dim>(), *a[1].As<Dim>()));
  if (a[0].AsNumber() && a[1].AsNumber()) return Term(on_floats(*a[0].AsNumber(), *a[1].AsNumber()));
  if (IsNumeric(a[0]) && IsNumeric(a[1])) return Term::Unknown();
  return Misfit(a);
}

template <typename OnFloats>
Result Real(Arguments a, OnFloats on_floats) {
  if (!std::ranges::all_of(a, IsNumeric)) return Misfit(a);
  if (!a.front().AsNumber() || !a.back().AsNumber()) return Term::Unknown();
  return Term(on_floats(*a.front().AsNumber(), *a.back().AsNumber()));
}

Result Add(Arguments a) {
  if (!a[0].As<List>() || !a[1].As<List>()) return Numeric(a, std::plus(), std::plus());
  List both = *a[0].As<List>();
  both.insert(both.end(), a[1].As<List>()->begin(), a[1].As<List>()->end());
  return both;
}

Result Multiply(Arguments a) {
  const List* list = a[0].As<List>();
  if (list == nullptr) return Numeric(a, std::multiplies(), std::multiplies());
  if (a[1].AsInt().value_or(kMaxTracked + 1) > kMaxTracked) return Misfit(a);
  List repeated;
  for (int64_t i = 0; i < *a[1].AsInt(); ++i) repeated.insert(repeated.end(), list->begin(), list->end());
  return repeated;
}

Result Compare(const Term& low, const Term& high, int strictly) {
  return Numeric(
      std::array{low, high}, [&](const Dim& x, const Dim& y) { return LessEqual(x + strictly, y); },
      [&](double x, double y) { return strictly ? x < y : x <= y; });
}

Result Extreme(Arguments a, bool least) {
  GF_ASSIGN_OR_RETURN(const Term ordered, Compare(a[0], a[1], 0));
  if (ordered.is_unknown()) return ordered;
  return a[(ordered.IsTrue() == Truth::kYes) == least ? 0 : 1];
}

Result In(Arguments a) {
  if (!a[1].As<List>()) return Misfit(a);
  Truth absent = Truth::kYes;
  for (const Term& item : *a[1].As<List>()) absent = And(absent, Not(Equal(a[0], item)));
  return Not(absent);
}

Result Index(Arguments a) {
  const List* list = a[0].As<List>();
  const std::optional<int64_t> index = a[1].AsInt();
  if (!list || !index || *index >= std::ssize(*list) || *index < -std::ssize(*list)) return Misfit(a);
  return (*list)[*index < 0 ? *index + std::ssize(*list) : *index];
}

Result Slice(Arguments a) {
  const List* list = a[0].As<List>();
  if (!list || !(a[1].is_none() || a[1].AsInt()) || !(a[2].is_none() || a[2].AsInt())) return Misfit(a);
  const int64_t size = std::ssize(*list);
  const auto place = [&](int64_t at) { return list->begin() + std::clamp<int64_t>(at < 0 ? at + size : at, 0, size); };
  const auto begin = place(a[1].AsInt().value_or(0));
  return List(begin, std::max(begin, place(a[2].AsInt().value_or(size))));
}

// `fact` sees a value's type. An absent operand has no facts.
template <typename Fact>
Result OfType(Arguments a, Fact fact) {
  if (a[0].is_none()) return Term();
  if (a[0].value() == nullptr) return Misfit(a);
  return Term(fact(a[0].value()->type()));
}

template <typename Fact>
Result OfShape(Arguments a, Fact fact) {
  return OfType(a, [&](const Type& type) { return type.shape ? Term(fact(*type.shape)) : Term::Unknown(); });
}

template <typename Fact>
Result OfDType(Arguments a, Fact fact) {
  return OfType(a,
                [&](const Type& type) { return type.dtype == DType::kUnknown ? Term::Unknown() : fact(type.dtype); });
}

// The number that every element of a constant holds.
Result Splat(Arguments a) {
  const Value* value = a[0].value();
  if (value == nullptr) return a[0];
  const Tensor* data = value->data();
  if (data == nullptr || !data->IsSplat()) return Term::Unknown();
  GF_ASSIGN_OR_RETURN(const Tensor first, Tensor::Within(data->storage(), data->offset(), data->dtype(), {}));
  return IsFloat(data->dtype()) ? Term(first.ToVector<double>()[0]) : Term(first.ToVector<int64_t>()[0]);
}

Result Near(Arguments a) {
  GF_ASSIGN_OR_RETURN(const Term actual, Splat(a));
  if (actual.is_unknown()) return actual;
  const DType dtype = a[0].value() ? a[0].value()->type().dtype : DType::kF32;
  return Real(std::array{actual, a[1]}, [&](double x, double y) { return IsNear(x, y, dtype); });
}

Result Aligned(Arguments a) {
  if (!a[0].value() || !a[1].AsInt() || !a[2].AsInt()) return Misfit(a);
  return OfShape(a, [&](const Dims& shape) {
    const std::optional<Dims> aligned = AlignShape(shape, *a[1].AsInt(), *a[2].AsInt());
    return aligned ? Term::ListOf(*aligned) : Term::Unknown();
  });
}

Result BroadcastDims(Arguments a) {
  if (!a[0].As<Dim>() || !a[1].As<Dim>()) return Misfit(a);
  return Broadcast(*a[0].As<Dim>(), *a[1].As<Dim>()).value_or(Dim::Unknown());
}

Result Indices(Arguments a) {
  if (static_cast<uint64_t>(a[0].AsInt().value_or(-1)) > kMaxTracked) return Misfit(a);
  Ints indices(*a[0].AsInt());
  std::iota(indices.begin(), indices.end(), 0);
  return Term::ListOf(indices);
}

// The items of a list at the given indices.
Result Pick(Arguments a) {
  if (!a[1].As<List>()) return Misfit(a);
  List picked;
  for (const Term& index : *a[1].As<List>()) {
    GF_ASSIGN_OR_RETURN(picked.emplace_back(), Index(std::array{a[0], index}));
  }
  return picked;
}

template <typename Combine>
Result Reduce(Arguments a, Combine combine) {
  if (!a[0].As<List>() || a[0].As<List>()->empty()) return Misfit(a);
  Term total = a[0].As<List>()->front();
  for (const Term& item : std::span(*a[0].As<List>()).subspan(1)) {
    GF_ASSIGN_OR_RETURN(total, combine(std::array{total, item}));
  }
  return total;
}

// The sums or the differences of two lists' items.
template <typename Combine>
Result Pairwise(Arguments a) {
  if (!a[0].AsDims() || !a[1].AsDims() || a[0].As<List>()->size() != a[1].As<List>()->size()) return Misfit(a);
  Dims items = *a[0].AsDims();
  std::ranges::transform(items, *a[1].AsDims(), items.begin(), Combine());
  return Term::ListOf(items);
}

Result AreDistinctAxes(Arguments a) {
  std::optional<Ints> axes = a[0].AsDims() ? AsInts(*a[0].AsDims()) : std::nullopt;
  if (!axes || !a[1].AsInt()) return Misfit(a);
  for (int64_t& axis : *axes) axis += axis < 0 ? *a[1].AsInt() : 0;
  std::ranges::sort(*axes);
  return std::ranges::adjacent_find(*axes) == axes->end();
}

// Whether the first dtype holds every value of the second exactly.
Result HoldsEvery(Arguments a) {
  const auto named = [&](int i) { return a[i].As<std::string>() ? DTypeNamed(*a[i].As<std::string>()) : std::nullopt; };
  if (!named(0) || !named(1)) return Misfit(a);
  const DType wide = *named(0), narrow = *named(1);
  if (wide == narrow || narrow == DType::kBool) return true;
  const bool loses_sign = NameOf(wide)[0] == 'u' && NameOf(narrow)[0] != 'u';
  return SizeOf(wide) > SizeOf(narrow) && !loses_sign && (IsFloat(wide) || !IsFloat(narrow));
}

// An attribute among those that `...name` has bound, or else the last argument.
Result AttributeAmong(Arguments a) {
  if (!a[0].As<Attributes>() || !a[1].As<std::string>()) return Misfit(a);
  const Attribute* value = a[0].As<Attributes>()->Find(*a[1].As<std::string>());
  return value ? Term::Of(*value) : a[2];
}

// The largest magnitude in a constant.
Result Largest(Arguments a) {
  if (a[0].value() == nullptr) return Misfit(a);
  return a[0].value()->data() ? Term(a[0].value()->data()->LargestMagnitude()) : Term::Unknown();
}

double FloorOfQuotient(double x, double y) { return std::floor(x / y); }

// clang-format off
constexpr BuiltIn kBuiltIns[] = {
    {"==", 2, [](Arguments a) -> Result { return Equal(a[0], a[1]); }},
    {"!=", 2, [](Arguments a) -> Result { return Not(Equal(a[0], a[1])); }},
    {"<", 2, [](Arguments a) { return Compare(a[0], a[1], 1); }},
    {"<=", 2, [](Arguments a) { return Compare(a[0], a[1], 0); }},
    {">", 2, [](Arguments a) { return Compare(a[1], a[0], 1); }},
    {">=", 2, [](Arguments a) { return Compare(a[1], a[0], 0); }},
    {"in", 2, In},
    {"not", 1, [](Arguments a) -> Result { return Not(a[0].IsTrue()); }},
    {"+", 2, Add},
    {"-", 2, [](Arguments a) { return Numeric(a, std::minus(), std::minus()); }},
    {"neg", 1, [](Arguments a) { return Multiply(std::array{a[0], Term(-1)}); }},
    {"*", 2, Multiply},
    {"/", 2, [](Arguments a) { return Real(a, std::divides()); }},
    {"//", 2, [](Arguments a) { return Numeric(a, [](const Dim& x, const Dim& y) { return FloorDiv(x, y); }, FloorOfQuotient); }},
    {"%", 2, [](Arguments a) { return Numeric(a, [](const Dim& x, const Dim& y) { return x - FloorDiv(x, y) * y; },
                                              [](double x, double y) { return x - FloorOfQuotient(x, y) * y; }); }},
    {"**", 2, [](Arguments a) { return Real(a, [](double x, double y) { return std::pow(x, y); }); }},
    {"[]", 2, Index},
    {"[:]", 3, Slice},
    {"min", 2, [](Arguments a) { return Extreme(a, true); }},
    {"max", 2, [](Arguments a) { return Extreme(a, false); }},
    {"len", 1, [](Arguments a) { return a[0].As<List>() ? Result(int64_t{std::ssize(*a[0].As<List>())}) : Misfit(a); }},
    {"product", 1, [](Arguments a) { return a[0].AsDims() ? Result(Product(*a[0].AsDims())) : Misfit(a); }},
    {"total", 1, [](Arguments a) { return Reduce(a, Add); }},
    {"least", 1, [](Arguments a) { return Reduce(a, [](Arguments pair) { return Extreme(pair, true); }); }},
    {"plus", 2, Pairwise<std::plus<>>},
    {"minus", 2, Pairwise<std::minus<>>},
    {"are_distinct_axes", 2, AreDistinctAxes},
    {"holds_every", 2, HoldsEvery},
    {"indices", 1, Indices},
    {"pick", 2, Pick},
    {"broadcast", 2, BroadcastDims},
    {"is_static", 1, [](Arguments a) -> Result { return a[0].ToAttribute().ok(); }},
    {"rank", 1, [](Arguments a) { return OfShape(a, [](const Dims& shape) { return int64_t{std::ssize(shape)}; }); }},
    {"shape", 1, [](Arguments a) { return OfShape(a, Term::ListOf<Dim>); }},
    {"size", 1, [](Arguments a) { return OfShape(a, [](const Dims& shape) { return Product(shape); }); }},
    {"aligned_shape", 3, Aligned},
    {"dtype", 1, [](Arguments a) { return OfDType(a, [](DType dtype) { return Term(std::string(NameOf(dtype))); }); }},
    {"is_float", 1, [](Arguments a) { return OfDType(a, [](DType dtype) { return Term(IsFloat(dtype)); }); }},
    {"is_half", 1, [](Arguments a) { return OfDType(a, [](DType dtype) { return Term(IsHalf(dtype)); }); }},
    {"contents", 1, [](Arguments a) { return OfType(a, [](const Type& type) {
       return type.contents ? Term::ListOf(*type.contents) : Term::Unknown(); }); }},
    {"is_const", 1, [](Arguments a) -> Result { return a[0].value() && a[0].value()->is_constant(); }},
    {"readers", 1, [](Arguments a) -> Result { return int64_t{a[0].value() ? std::ssize(a[0].value()->uses()) : 0}; }},
    {"splat", 1, Splat},
    {"near", 2, Near},
    {"largest", 1, Largest},
    {"attribute", 3, AttributeAmong},
};
// clang-format on

}  // namespace

const BuiltIn* FindBuiltIn(std::string_view name) {
  const std::span<const BuiltIn> all(kBuiltIns);
  return FindNamed(all, name);
}

std::optional<Dims> AlignShape(Dims shape, int64_t rank, int64_t axis) {
  if (std::ssize(shape) == rank) return shape;
  if (axis < 0) axis += rank - std::ssize(shape) + 1;
  while (!shape.empty() && axis + std::ssize(shape) > rank && shape.back().Is(1)) shape.pop_back();
  if (axis < 0 || rank > kMaxRank || axis > rank - std::ssize(shape)) return std::nullopt;
  shape.insert(shape.begin(), axis, 1);
  shape.resize(rank, 1);
  return shape;
}

bool IsNear(double actual, double wanted, DType dtype) {
  // A whole number has no rounding to forgive: 1e-10 is not 0, and 1.0000001 is not 1.
  if (actual == wanted || wanted == std::trunc(wanted) || !IsFloat(dtype)) return actual == wanted;
  const int bits = dtype == DType::kBF16 ? 8 : dtype == DType::kF16 ? 11 : dtype == DType::kF32 ? 22 : 51;
  return std::fabs(actual - wanted) <= std::ldexp(std::fabs(wanted), -bits);
}

}  // namespace graphfuse
