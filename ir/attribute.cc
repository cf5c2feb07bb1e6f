#include "graphfuse/ir/attribute.h"

#include <fmt/core.h>

#include <cmath>

#include "graphfuse/ir/strings.h"

namespace graphfuse {
namespace {

std::string Spell(std::monostate) { return "?"; }
std::string Spell(bool flag) { return flag ? "true" : "false"; }
std::string Spell(int64_t number) { return std::to_string(number); }
std::string Spell(double number) { return SpellFloat(number); }
std::string Spell(const std::string& text) { return Quote(text); }

template <typename T>
std::string Spell(const std::vector<T>& list) {
  return "[" + Join(list, [](const T& item) { return Spell(item); }) + "]";
}

}  // namespace

std::string SpellFloat(double number) {
  if (std::isnan(number)) return "nan";
  std::string text = fmt::format("{}", number);
  if (const auto narrow = static_cast<float>(number); narrow == number) {
    // 0.1f is shorter than 0.10000000149011612, and as exact.
    if (std::string brief = fmt::format("{}f", narrow); brief.size() < text.size()) return brief;
  }
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string ToString(const Attribute& attribute) {
  return std::visit([](const auto& value) { return Spell(value); }, attribute);
}

absl::StatusOr<Tensor> TensorOf(const Attribute& attribute) {
  if (const auto* ints = std::get_if<Ints>(&attribute)) return Tensor::Vector(*ints);
  if (const auto* floats = std::get_if<Floats>(&attribute)) return Tensor::Vector(*floats);
  if (const auto* flag = std::get_if<bool>(&attribute)) return Tensor::Scalar<int64_t>(*flag).To(DType::kBool);
  if (const auto* whole = std::get_if<int64_t>(&attribute)) return Tensor::Scalar(*whole);
  if (const auto* real = std::get_if<double>(&attribute)) return Tensor::Scalar(*real);
  return Invalid("{} is not a number or a list of numbers", ToString(attribute));
}

Attributes::Attributes(std::initializer_list<NamedAttribute> entries) {
  for (const auto& [name, value] : entries) Set(name, value);
}

const Attribute* Attributes::Find(std::string_view name) const {
  const NamedAttribute* entry = FindNamed(entries_, name);
  return entry ? &entry->value : nullptr;
}

void Attributes::Set(std::string_view name, Attribute value) {
  const auto place = std::ranges::lower_bound(entries_, name, std::less(), &NamedAttribute::name);
  if (place != entries_.end() && place->name == name) {
    place->value = std::move(value);
  } else {
    entries_.insert(place, {std::string(name), std::move(value)});
  }
}

void Attributes::Erase(std::string_view name) {
  std::erase_if(entries_, [&](const NamedAttribute& entry) { return entry.name == name; });
}

std::string Attributes::ToString() const {
  const auto spell = [](const NamedAttribute& entry) {
    return SpellName(entry.name) + ": " + graphfuse::ToString(entry.value);
  };
  return "{" + Join(entries_, spell) + "}";
}

}  // namespace graphfuse
