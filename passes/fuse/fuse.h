// The fusing passes that are written in C++, and the C++ that the built-in rules call. docs/rules.md lists the
// callbacks.
#pragma once

#include "graphfuse/rewrite/edit.h"

namespace graphfuse {

// A gather or a slice of one row moves up through the ops that work row by row.
absl::Status SkipUnreadRows(PassContext& context);

Callbacks ActivationCallbacks();
Callbacks HeadCallbacks();
Callbacks ScoreCallbacks();

// The node that computes a value, if it is of this op.
inline Node* ProducerIf(const Value* value, std::string_view op) {
  Node* node = value ? value->producer() : nullptr;
  return node && node->op() == op ? node : nullptr;
}

// The callback that hands `count` tensors to `function`, and fails on any other arguments.
Callback OnTensors(size_t count, std::function<absl::StatusOr<Term>(const Values&, Builder*)> function);

}  // namespace graphfuse
