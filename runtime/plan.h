// A segment compiled for one set of input shapes: its kernels, its views and its offsets in the arena.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graphfuse/ops/op_call.h"
#include "graphfuse/runtime/kernel.h"
#include "graphfuse/runtime/schedule.h"

namespace graphfuse {

class Backend;

struct PlanResources {
  const OpRegistry& registry;
  const KnownTensors& known;
  Backend& backend;
};

struct Plan {
  struct Buffer {
    enum class Kind : uint8_t { kArena, kInput, kOutput, kFixed };
    Kind kind;
    size_t size = 0;
    int last_step = -1;  // That reads or writes it.
    size_t offset = 0;   // For kArena.
    Tensor data;         // For kFixed.
    int first_step = -1;
  };

  // A tensor of the plan. Reshapes share their buffer.
  struct Slot {
    int buffer = -1;  // -1 if absent.
    Type type;
    DType stored = DType::kUnknown;  // The type's dtype, unless a kernel chose a narrower one.
    Tensor data;                     // If it is known when compiling.
  };

  struct Step {
    const Node* origin;  // For errors.
    const Node* node;
    const OpDef* def;
    Kernel kernel;  // Without one, the plain evaluator runs.
    std::vector<Slot> inputs, outputs;
    int scratch = -1;
  };

  // `inputs` are the segment's. The Plan serves all with the same types, and with the same elements where they size it.
  static absl::StatusOr<Plan> Compile(const Segment& segment, std::span<const Tensor> inputs,
                                      const PlanResources& resources);

  std::vector<Buffer> buffers;  // Those of the inputs first.
  std::vector<Step> steps;
  std::vector<Slot> outputs;
  size_t arena_size = 0;
  size_t computed_bytes = 0;  // Of the fixed tensors that are its own.
  std::vector<std::unique_ptr<Graph>> decompositions;
};

}  // namespace graphfuse
