// A Plan as the CPU runs it: a list of kernels, each with the places of its tensors.
#pragma once

#include <mutex>

#include "graphfuse/runtime/backend.h"
#include "graphfuse/runtime/profile.h"

namespace graphfuse::cpu {

// One arena for each run in progress. Each grows to what the largest Plan needs, and is used again.
class Arenas {
 public:
  std::shared_ptr<Storage> Take(size_t size);
  void Return(std::shared_ptr<Storage> arena);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Storage>> idle_;
};

// What the programs of one executor share.
struct Machine {
  const OpRegistry& registry;
  std::shared_ptr<kernels::ThreadPool> pool;
  std::shared_ptr<Profile> profile;
  Arenas arenas;
};

struct Program : BoundPlan {
  struct Place {
    int buffer = -1;    // -1 if absent.
    size_t offset = 0;  // In bytes.
  };

  struct Instruction {
    ProfileEntry account;
    std::function<absl::Status(const KernelArgs&)> run;
    const Plan::Step* evaluated = nullptr;  // Without `run`, the plain evaluator takes this step, on dense tensors.
    std::vector<Place> places;              // Of the inputs, the outputs and the scratch.
    size_t inputs = 0;
  };

  explicit Program(Machine& shared) : machine(shared) {}

  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs) override;

  Machine& machine;
  Plan plan;
  std::vector<Plan::Buffer> buffers;  // Those of the inputs first.
  size_t arena_size = 0;
  std::vector<Instruction> instructions;
  std::vector<Place> outputs;  // Dense, with the types of the Plan's.
  std::vector<std::shared_ptr<const Tensor>> constants;
};

}  // namespace graphfuse::cpu
