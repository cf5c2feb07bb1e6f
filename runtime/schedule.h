// A region cut into stages, so that the shapes within each follow from what enters it.
#pragma once

#include <vector>

#include "graphfuse/compat/registry.h"

namespace graphfuse {

// The tensors that are known before any run: constants, and what is computed from them alone.
using KnownTensors = absl::flat_hash_map<const Value*, Tensor>;

// Straight-line nodes. Their shapes depend only on the shapes of the inputs and on the elements of the `sizing` values.
struct Segment {
  std::vector<const Node*> nodes;
  std::vector<const Value*> inputs, outputs;
  // The inputs and results whose elements decide a shape.
  absl::flat_hash_set<const Value*> sizing;
};

// A segment, or else one node that has regions, touches a variable or picks among values that may be unset.
struct RunStage {
  Segment segment;
  const Node* node = nullptr;
  bool is_invariant = false;  // In a loop's body: it gives the same on every turn.
};

// Adds what it can compute ahead of time to `known`.
std::vector<RunStage> Schedule(const Region& region, const OpRegistry& registry, KnownTensors& known);

}  // namespace graphfuse
