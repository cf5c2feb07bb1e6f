// Makes typed nodes, from C++ or from expressions of the text form.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graphfuse/compat/registry.h"
#include "graphfuse/ir/rewriter.h"
#include "graphfuse/ops/op_call.h"

namespace graphfuse {

// Which ops on constants are evaluated at once, in place of making a node.
enum class Folding : uint8_t {
  kSmall,  // Those whose results are not much larger than their operands.
  kAll,
};

// True if evaluating a call takes no more than `slack` bytes beyond those of its operands.
bool FoldsWithin(const OpCall& call, std::span<const Type> results, int64_t slack);

// Adds nodes before one place. What it made can be taken back until it is destroyed.
class Builder {
 public:
  Builder(Rewriter& rewriter, const OpRegistry& registry, Node& before, Folding folding = Folding::kSmall);

  const OpRegistry& registry() const { return registry_; }
  Rewriter& rewriter() const { return rewriter_; }
  std::span<Node* const> nodes() const { return nodes_; }
  std::span<Value* const> constants() const { return rewriter_.graph().constants().subspan(first_constant_); }

  // Under Folding::kSmall, a result may be this much larger than its operands too.
  void AllowGrowth(int64_t bytes) { growth_ = bytes; }

  Value* Constant(Tensor data) { return rewriter_.AddConstant(std::move(data)); }
  Value* Vector(const Ints& numbers) { return Constant(Tensor::Vector(numbers)); }
  // Checks the op against its definition, and infers its results. `result_count` is for an op whose definition does
  // not fix it. A format's op needs no definition; its results then have no type.
  absl::StatusOr<Values> Add(std::string_view op, const Values& operands, const Attributes& attributes = {},
                             int result_count = 1);
  // The first result of Add.
  absl::StatusOr<Value*> Make(std::string_view op, const Values& operands, const Attributes& attributes = {});
  // Adds the decomposition of a composite op.
  absl::StatusOr<Values> Decompose(const OpDef& def, std::span<Value* const> operands, const Attributes& attributes);

  // Erases the nodes and constants that nothing reads. With no reader from outside, that is all of them.
  void EraseUnused();

 private:
  Rewriter& rewriter_;
  const OpRegistry& registry_;
  Node& before_;
  Folding folding_;
  int64_t growth_ = 0;
  size_t first_constant_;
  std::vector<Node*> nodes_;
};

// A C++ function that expressions may call by name. `builder` is null in a guard.
using Callback = std::function<absl::StatusOr<Term>(std::span<const Term> arguments, Builder* builder)>;
using Callbacks = StringMap<Callback>;

// A scope in which calls of ops, and arithmetic on tensors, add nodes. A number or a list in place of an operand
// becomes a constant: of integers where the op wants sizes, and else of the other operands' dtype.
class BuildScope : public Scope {
 public:
  explicit BuildScope(Builder* builder = nullptr, const Callbacks* callbacks = nullptr)
      : builder_(builder), callbacks_(callbacks) {}

  void set_builder(Builder* builder) { builder_ = builder; }
  // Like Execute. An op with any number of results gets as many as the statement has targets.
  absl::Status Build(const Statement& statement);

 protected:
  absl::StatusOr<Term> Call(const Expr& call, std::span<const Term> arguments, const Attributes& attributes) override;

 private:
  Builder* builder_;
  const Callbacks* callbacks_;
  const Statement* statement_ = nullptr;
};

}  // namespace graphfuse
