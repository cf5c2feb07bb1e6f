#include "graphfuse/ir/type.h"

#include "graphfuse/ir/strings.h"

namespace graphfuse {

std::optional<Ints> Type::StaticShape() const { return shape ? AsInts(*shape) : std::nullopt; }
std::optional<Ints> Type::StaticContents() const { return contents ? AsInts(*contents) : std::nullopt; }

std::string Type::ToString() const { return std::string(NameOf(dtype)) + (shape ? graphfuse::ToString(*shape) : ""); }

std::string AnonymousSymbol(std::string_view input, int axis) { return fmt::format("{}.{}", input, axis); }

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = product * dim;
  return product;
}

std::optional<Ints> AsInts(std::span<const Dim> dims) {
  if (!std::ranges::all_of(dims, &Dim::is_static)) return std::nullopt;
  Ints ints(dims.size());
  std::ranges::transform(dims, ints.begin(), &Dim::value);
  return ints;
}

std::string ToString(std::span<const Dim> dims) { return "[" + Join(dims, &Dim::ToString) + "]"; }

Truth Equal(std::span<const Dim> a, std::span<const Dim> b) {
  Truth all = TruthOf(a.size() == b.size());
  for (size_t i = 0; i < a.size() && all != Truth::kNo; ++i) all = And(all, Equal(a[i], b[i]));
  return all;
}

bool Compatible(const Type& a, const Type& b) {
  if (a.dtype != b.dtype && a.dtype != DType::kUnknown && b.dtype != DType::kUnknown) return false;
  return !a.shape || !b.shape || Equal(*a.shape, *b.shape) != Truth::kNo;
}

Type Join(const Type& a, const Type& b) {
  Type joined{a.dtype == b.dtype ? a.dtype : DType::kUnknown};
  if (!a.shape || !b.shape || a.rank() != b.rank()) return joined;
  joined.shape = a.shape;
  for (int i = 0; i < a.rank(); ++i) {
    if (a.dim(i) != b.dim(i)) (*joined.shape)[i] = Dim::Unknown();
  }
  return joined;
}

}  // namespace graphfuse
