// What a device adds to a Plan: its kernels, its memory, and the way the steps are run.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graphfuse/runtime/plan.h"

namespace graphfuse {

// A Plan that is ready to run.
class BoundPlan {
 public:
  virtual ~BoundPlan() = default;

  // The inputs are the segment's, and aligned. They and the outputs are in host memory.
  virtual absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs) = 0;
};

// Holds what the Plans of one executor share, and outlives them.
class Backend {
 public:
  virtual ~Backend() = default;

  // `call` and `results` have static types, and `stored` says how each operand lies in memory. A Kernel with no `run`
  // leaves the call to its parts or to the plain evaluator.
  virtual absl::StatusOr<Kernel> Choose(const OpCall& call, std::span<const DType> stored,
                                        std::span<const Type> results) = 0;
  // Whether a composite that has no kernel runs as its parts.
  virtual bool Decomposes(const OpCall& call) const = 0;
  // Whether Bind will find a kernel for a composite for which Choose gave none, so that it must stay whole.
  virtual bool ChoosesLater(const OpCall& /*call*/, std::span<const Type> /*results*/) const { return false; }
  virtual absl::StatusOr<std::unique_ptr<BoundPlan>> Bind(Plan plan) = 0;

  // A segment keeps its 32 latest Plans, and further ones while they all take less than so many bytes.
  virtual size_t plan_budget() const { return 0; }
  // Whether several threads may run its Plans at once. Plans are compiled and bound by one thread at a time.
  virtual bool is_reentrant() const { return false; }
  virtual int threads() const { return 1; }
  // How long an accelerator has worked on Plans so far, copies from and to the host aside.
  virtual std::optional<double> device_milliseconds() const { return std::nullopt; }
};

}  // namespace graphfuse
