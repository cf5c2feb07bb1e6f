// What an expression evaluates to.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graphfuse/ir/graph.h"

namespace graphfuse {

// None, a bool, an integer (which may be symbolic), a float, a string, a list, a graph's value, or a set of attributes.
// An unknown Dim stands for anything that cannot be known before the model runs.
class Term {
 public:
  using List = std::vector<Term>;

  Term() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Term(bool flag) : data_(flag) {}
  Term(int number) : data_(Dim(number)) {}
  Term(int64_t number) : data_(Dim(number)) {}
  Term(Dim dim) : data_(std::move(dim)) {}
  Term(double number) : data_(number) {}
  Term(std::string text) : data_(std::move(text)) {}
  Term(const char* text) : data_(std::string(text)) {}
  Term(List list) : data_(std::move(list)) {}
  Term(Value* value);  // Null gives none.
  Term(Attributes attributes) : data_(std::move(attributes)) {}
  Term(Truth truth) : Term(truth == Truth::kUnknown ? Unknown() : Term(truth == Truth::kYes)) {}
  // NOLINTEND(google-explicit-constructor)
  static Term Unknown() { return Dim::Unknown(); }
  static Term Of(const Attribute& attribute);
  template <typename T>
  static Term ListOf(const std::vector<T>& items) {
    return List(items.begin(), items.end());
  }

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&data_);
  }
  bool is_none() const { return data_.index() == 0; }
  bool is_unknown() const { return As<Dim>() && As<Dim>()->is_unknown(); }
  Value* value() const { return As<Value*>() ? *As<Value*>() : nullptr; }
  std::optional<int64_t> AsInt() const;
  std::optional<double> AsNumber() const;
  std::optional<Dims> AsDims() const;

  // None, false, zero and empty things are false.
  Truth IsTrue() const;
  absl::StatusOr<Attribute> ToAttribute() const;
  std::string ToString() const;

 private:
  std::variant<std::monostate, bool, Dim, double, std::string, List, Value*, Attributes> data_;
};

Truth Equal(const Term& a, const Term& b);

}  // namespace graphfuse
