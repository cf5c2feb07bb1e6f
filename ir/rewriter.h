// The one way to build or change a graph, so that use lists, order and provenance cannot drift apart.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graphfuse/ir/graph.h"

namespace graphfuse {

struct NodeSpec {
  std::string_view op;
  Values operands;
  Attributes attributes;
  int result_count = 1;
  std::vector<Region*> regions;
  Provenance provenance;
};

class Rewriter {
 public:
  // Local symbols mean nothing outside their graph, so a scratch graph whose types are taken elsewhere makes none.
  explicit Rewriter(Graph& graph, bool makes_symbols = true) : graph_(graph), makes_symbols_(makes_symbols) {}

  Graph& graph() const { return graph_; }

  // New nodes record this pass and rewrite.
  void BeginRewrite(std::string_view pass, int number);
  // `touched` hears of each node that is added, that gets another operand, or whose result loses a reader.
  void Observe(std::function<void(Node&)> touched) { touched_ = std::move(touched); }

  Value* AddConstant(Tensor data, std::string name = "");
  // A weight whose elements are not at hand.
  Value* AddAbsentConstant(Type type, std::string name);
  Value* AddVariable(std::string name, Type type, bool persistent = false, Tensor initial = {});
  Value* AddArgument(Region& region, std::string name, Type type, Tensor default_data = {});
  // Empty, and to be handed to one new node.
  Region* AddRegion();

  // Results start with no name and an unknown type.
  Node* Insert(Node& before, NodeSpec spec);
  Node* Append(Region& region, NodeSpec spec) { return Insert(*region.terminator(), std::move(spec)); }
  void MoveBefore(Node& node, Node& before);
  // No result may still be used.
  void Erase(Node& node);
  // Drops the constants that have no reader, from the `first` of the graph's list on, and frees their elements.
  void EraseUnusedConstants(size_t first = 0);
  // Frees the elements of a constant that has no reader, ahead of its erasure.
  static void Release(Value& constant);

  void SetOperand(Node& node, int index, Value* value);
  void ReplaceUses(Value& from, Value& to);
  void SetResults(Region& region, std::span<Value* const> results);
  void SetOutputs(std::span<Value* const> outputs, Strings names);
  // The arguments that are left out must be unused.
  void SetArguments(Region& region, std::vector<Value*> arguments);

  // Gives each unknown dim a local symbol, so that values derived from this one are known to share it.
  void SetType(Value& value, Type type);
  static void SetName(Value& value, std::string name) { value.name_ = std::move(name); }
  static void ForgetShape(Value& value) { value.type_ = {value.type_.dtype}; }
  static void Protect(Node& node, Protection protection);

 private:
  Value* AddValue(Value::Kind kind, std::string name, Tensor tensor);
  Node& NewNode(std::string_view op);
  void SetOperands(Node& node, std::span<Value* const> operands);
  static void Link(Node& node, Node& before);
  static void Unlink(Node& node);
  void Touch(Node* node) const;

  Graph& graph_;
  bool makes_symbols_;
  std::function<void(Node&)> touched_;
  std::string_view pass_;
  int rewrite_ = 0;
};

}  // namespace graphfuse
