// One rewrite, from a rule or from a C++ pass. The checks that keep rewrites safe are all here.
#pragma once

#include <span>

#include "graphfuse/ops/builder.h"
#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

struct Replacement {
  Value *from, *to;
};

enum class EditKind : uint8_t {
  kRounds,    // May change rounding.
  kExact,     // Keeps every bit.
  kFolds,     // Exact, and its constants are what the model computes, so they may hold infinities.
  kLowering,  // Its nodes are legalized in turn, so the target does not judge them now.
};

// Build the new nodes with builder(), then Commit. If that refuses or is never called, the graph is as it was.
class Edit {
 public:
  Edit(PassContext& context, Node& before, EditKind kind, Folding folding = Folding::kSmall);
  Edit(const Edit&) = delete;
  Edit& operator=(const Edit&) = delete;
  ~Edit() { builder_.EraseUnused(); }

  Builder& builder() { return builder_; }
  // Redirects the readers of each `from`, and erases what is then dead among `matched` and before it.
  Refusal Commit(std::span<const Replacement> replacements, std::span<Node* const> matched);
  // For a rewrite of one node.
  Refusal Replace(Node& node, std::span<Value* const> results);
  // For a node of one result, whose replacement may have failed to build.
  Refusal Replace(Node& node, const absl::StatusOr<Value*>& result);

 private:
  using LiveValues = absl::InlinedVector<const Value*, 16>;

  Refusal CheckNode(const Node& node, std::span<const Replacement> replacements, const LiveValues& live) const;
  Refusal CheckConstants(std::span<Node* const> matched, const LiveValues& live) const;
  void NameNewValues(std::span<const Replacement> replacements);
  void Redirect(const Replacement& replacement);

  PassContext& context_;
  EditKind kind_;
  int first_value_;
  Builder builder_;
};

// Whether an edit of this kind may touch the node.
Refusal CheckTouchable(const Node& node, EditKind kind);

// Visits each node of this op, those too that are made meanwhile.
void ForEachNode(const PassContext& context, std::string_view op, absl::FunctionRef<void(Node&)> visit);

// True if nothing reads the node's results and running it has no effect.
bool IsDead(const Node& node, const OpRegistry& registry);

// Erases `node` if it is dead, and then whatever that leaves dead. Returns how many nodes went.
int EraseIfDead(PassContext& context, Node& node);

}  // namespace graphfuse
