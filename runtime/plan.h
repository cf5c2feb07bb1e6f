// A segment compiled for one set of input shapes: its kernels, its views and its offsets in the arena.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graphfuse/runtime/kernel_choice.h"
#include "graphfuse/runtime/schedule.h"

namespace graphfuse {

// What the Plans of one executor share.
struct PlanResources {
  const OpRegistry& registry;
  const KnownTensors& known;
  kernels::ThreadPool& pool;
  bool use_kernels;
  WeightCache weights{pool};
  std::shared_ptr<Storage> arena = Storage::Allocate(0);  // As large as the largest Plan needs.
};

class Plan {
 public:
  // `inputs` are the segment's. The Plan serves all with the same types, and with the same elements where they size it.
  static absl::StatusOr<std::unique_ptr<Plan>> Compile(const Segment& segment, std::span<const Tensor> inputs,
                                                       PlanResources& resources);

  // Allocates the outputs, and nothing else unless an op has no kernel. The inputs must be aligned.
  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs, PlanResources& resources);

 private:
  class Compiler;

  struct Buffer {
    enum class Kind : uint8_t { kArena, kInput, kOutput, kFixed };
    Kind kind;
    size_t size = 0;
    int last_step = -1;  // That reads or writes it.
    // Where it is. Set when compiling for kFixed, and for each run otherwise.
    std::shared_ptr<Storage> storage;
    size_t offset = 0;
  };

  // A tensor of the plan. Reshapes share their buffer.
  struct Slot {
    int buffer = -1;  // -1 if absent.
    Type type;
    Tensor data;  // If it is known when compiling.
  };

  struct Step {
    const Node* origin;  // For errors.
    const Node* node;
    const OpDef* def;
    Kernel kernel;  // Without one, the plain evaluator runs.
    std::vector<Slot> inputs, outputs;
    int scratch = -1;
    std::vector<std::byte*> addresses;  // Of the inputs, then of the outputs.
  };

  std::byte* AddressOf(int buffer) const {
    return buffer < 0 ? nullptr : buffers_[buffer].storage->data() + buffers_[buffer].offset;
  }
  Tensor TensorOf(const Slot& slot) const;
  absl::Status RunStep(Step& step, PlanResources& resources);

  std::vector<Buffer> buffers_;  // Those of the inputs first.
  std::vector<Step> steps_;
  std::vector<Slot> outputs_;
  size_t arena_size_ = 0;
  std::vector<std::unique_ptr<Graph>> decompositions_;
  std::vector<std::shared_ptr<const Tensor>> aligned_;
};

}  // namespace graphfuse
