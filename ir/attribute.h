// The static settings of a node.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graphfuse/ir/tensor.h"

namespace graphfuse {

using Floats = std::vector<double>;
using Strings = std::vector<std::string>;

// std::monostate stands for a value of a kind that only its file format understands.
using Attribute = std::variant<std::monostate, bool, int64_t, double, std::string, Ints, Floats, Strings>;

// As the text form spells it.
std::string ToString(const Attribute& attribute);
std::string SpellFloat(double number);

// A bool, a number or a list of numbers, as a bool, i64 or f64 tensor.
absl::StatusOr<Tensor> TensorOf(const Attribute& attribute);

struct NamedAttribute {
  std::string name;
  Attribute value;
  bool operator==(const NamedAttribute&) const = default;
};

// A small map, sorted by name.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<NamedAttribute> entries);

  const Attribute* Find(std::string_view name) const;
  template <typename T>
  const T* Find(std::string_view name) const {
    return std::get_if<T>(Find(name));
  }
  template <typename T>
  T Get(std::string_view name, T otherwise = {}) const {
    const T* found = Find<T>(name);
    return found ? *found : std::move(otherwise);
  }
  void Set(std::string_view name, Attribute value);
  void Erase(std::string_view name);

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool operator==(const Attributes&) const = default;
  std::string ToString() const;  // `{axis: 1, mode: 'edge'}`

 private:
  std::vector<NamedAttribute> entries_;
};

}  // namespace graphfuse
