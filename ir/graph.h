// The graph: SSA values, nodes in execution order, and nested regions. Only a Rewriter changes one.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graphfuse/ir/attribute.h"
#include "graphfuse/ir/strings.h"
#include "graphfuse/ir/tensor.h"

namespace graphfuse {

class Node;
class Region;
class Value;

using Values = absl::InlinedVector<Value*, 4>;

// The ops that give a graph its structure.
inline constexpr std::string_view kReturnOp = "return";  // Ends each region; its operands are the region's results.
inline constexpr std::string_view kLoadOp = "load";      // value = load(variable)
inline constexpr std::string_view kStoreOp = "store";    // store(variable, value)

struct Use {
  Node* node;
  int operand;
};

class Value {
 public:
  enum class Kind : uint8_t {
    kResult,    // Of a node.
    kArgument,  // Of a region. Those of the body are the model's inputs.
    kConstant,  // Visible everywhere.
    kVariable,  // A pinned name that is written in place. Only loads, stores and control flow touch it.
  };

  int id() const { return id_; }  // Dense within the graph.
  Kind kind() const { return kind_; }
  bool is_constant() const { return kind_ == Kind::kConstant; }
  bool is_variable() const { return kind_ == Kind::kVariable; }
  // A wish, not a key: writers and the printer make names unique.
  const std::string& name() const { return name_; }
  const Type& type() const { return type_; }
  Node* producer() const { return producer_; }
  int result_index() const { return index_; }
  Region* region() const;  // Where a result or an argument is defined.
  std::span<const Use> uses() const { return uses_; }
  // A constant's elements. Null for other values, and for a weight whose file is absent.
  const Tensor* data() const { return is_constant() && tensor_ ? tensor_.get() : nullptr; }
  // What a variable holds before the first run, or an input's default. May be null.
  const Tensor* initial_data() const { return is_constant() ? nullptr : tensor_.get(); }
  // True for a variable that keeps its contents from one run to the next.
  bool is_persistent() const { return persistent_; }

 private:
  friend class Rewriter;

  int id_ = 0, index_ = 0;
  Kind kind_ = Kind::kResult;
  bool persistent_ = false;
  std::string name_;
  Type type_;
  Node* producer_ = nullptr;
  Region* region_ = nullptr;
  absl::InlinedVector<Use, 2> uses_;
  std::unique_ptr<const Tensor> tensor_;
};

// How much of a node may change.
enum class Protection : uint8_t {
  kNone,
  kRounding,  // Its result reaches a quantize op, so only rewrites that keep every bit apply.
  kFrozen,    // It belongs to a quantize/dequantize group.
};

// Where a node came from.
struct Provenance {
  int record = -1;        // The reader's number for the op that this node was read from.
  std::string_view pass;  // The pass that made it, and the number of that rewrite.
  int rewrite = 0;
  std::string opaque_reason;  // Why a format's op is not understood. Nothing matches, folds or merges such a node.
  Protection protection = Protection::kNone;
  bool has_no_effect = false;  // Its format says so, even if the op is opaque: it may be erased when unused.
};

// A node's op and attributes never change: a rewrite makes new nodes.
class Node {
 public:
  int id() const { return id_; }  // Dense within the graph.
  // A core op (`fc`), or a format's own op behind the name of its dialect (`paddle.lstm`).
  std::string_view op() const { return op_; }
  bool is_native() const { return op_.find('.') != std::string_view::npos; }
  bool is_opaque() const { return !provenance_.opaque_reason.empty(); }
  // In the order of the definition's slots. An absent optional operand is null, or left off the end.
  std::span<Value* const> operands() const { return operands_; }
  Value* operand(size_t index) const { return index < operands_.size() ? operands_[index] : nullptr; }
  std::span<Value* const> results() const { return results_; }
  Value* result(size_t index = 0) const { return results_[index]; }
  // Those that hold their default may be left out.
  const Attributes& attributes() const { return attributes_; }
  std::span<Region* const> regions() const { return regions_; }
  const Provenance& provenance() const { return provenance_; }

  Region* parent() const { return parent_; }
  Node* previous() const { return previous_; }
  Node* next() const { return next_; }
  bool is_erased() const { return parent_ == nullptr; }
  // Both nodes must be in one region. Constant time.
  bool IsBefore(const Node& other) const { return order_ < other.order_; }
  // This node, or the one around it, that stands directly in `region`. Null if there is none.
  Node* AncestorIn(const Region* region);
  // For messages: the name of the first named result, or else the op.
  std::string_view name() const;
  std::string Describe() const;  // `conv at hidden_3`

 private:
  friend class Rewriter;

  int id_ = 0;
  std::string_view op_;
  Values operands_;
  absl::InlinedVector<int, 4> use_slots_;  // Where each operand lists its use, so that dropping one takes no search.
  absl::InlinedVector<Value*, 2> results_;
  Attributes attributes_;
  std::vector<Region*> regions_;
  Provenance provenance_;
  Region* parent_ = nullptr;
  Node *previous_ = nullptr, *next_ = nullptr;
  uint64_t order_ = 0;
};

// A list of nodes that ends in a `return`. It may use every value that is visible at the node that owns it.
class Region {
 public:
  // Visits the nodes before the `return`. The current node may be erased meanwhile, but not the next.
  class Iterator {
   public:
    explicit Iterator(Node* node) : node_(node), next_(node->next()) {}
    Node& operator*() const { return *node_; }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return node_ == other.node_; }

   private:
    Node *node_, *next_;
  };

  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return Iterator(terminator_); }
  Node* first() const { return first_; }
  Node* terminator() const { return terminator_; }
  Node* owner() const { return owner_; }  // Null for the graph's body.
  std::span<Value* const> arguments() const { return arguments_; }
  std::span<Value* const> results() const { return terminator_->operands(); }

  // Visits each node but the `return`s, nested ones right after their owner.
  void Walk(absl::FunctionRef<void(Node&)> visit) const;

 private:
  friend class Rewriter;

  Node *first_ = nullptr, *terminator_ = nullptr, *owner_ = nullptr;
  std::vector<Value*> arguments_;
};

inline constexpr int kMaxNesting = 64;

// Owns its nodes and values. Pointers to them stay valid as long as the graph lives, after erasure too.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Region& body() const { return *body_; }
  std::span<Value* const> inputs() const { return body_->arguments(); }
  std::span<Value* const> outputs() const { return body_->results(); }
  // Outputs are named apart from their values, so that no rewrite can change the interface.
  const Strings& output_names() const { return output_names_; }
  std::span<Value* const> constants() const { return constants_; }  // Unused ones too.
  std::span<Value* const> variables() const { return variables_; }
  // In the order of their making, erased ones too.
  std::span<Node* const> NodesOf(std::string_view op) const;
  int value_count() const { return static_cast<int>(values_.size()); }
  int node_count() const { return static_cast<int>(nodes_.size()); }

 private:
  friend class Rewriter;

  struct OpIndex {
    std::string op;
    std::vector<Node*> nodes;
  };

  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::deque<Region> regions_;
  std::deque<OpIndex> op_indices_;
  StringMap<OpIndex*> by_op_;
  std::deque<std::string> pass_names_;
  Region* body_ = nullptr;
  Strings output_names_;
  std::vector<Value*> constants_, variables_;
  int64_t local_symbols_ = 0;
};

// The values from outside `node` that its regions use, in the order of their first use.
std::vector<Value*> Captures(const Node& node);

}  // namespace graphfuse
