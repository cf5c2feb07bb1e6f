#include "graphfuse/runtime/cpu_backend.h"

#include <absl/cleanup/cleanup.h>

#include <cstring>

#include "graphfuse/ops/semantics.h"
#include "graphfuse/runtime/kernel_choice.h"

namespace graphfuse {
namespace {

using Kind = Plan::Buffer::Kind;

struct SharedByPlans {
  const OpRegistry& registry;
  std::unique_ptr<kernels::ThreadPool> pool;
  WeightCache weights{*pool};
  std::shared_ptr<Storage> arena = Storage::Allocate(0);  // As large as the largest Plan needs.
};

class CpuPlan : public BoundPlan {
 public:
  CpuPlan(Plan plan, SharedByPlans& shared) : plan_(std::move(plan)), shared_(shared) {
    for (Plan::Step& step : plan_.steps) {
      if (step.kernel.run) AlignConstants(step);
      addresses_.resize(std::max(addresses_.size(), step.inputs.size() + step.outputs.size()));
    }
    places_.resize(plan_.buffers.size());
  }

  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs) override {
    if (shared_.arena->size() < plan_.arena_size) shared_.arena = Storage::Allocate(plan_.arena_size);
    const absl::Cleanup release = [&] { std::ranges::fill(places_, Place()); };
    for (size_t i = 0; i < places_.size(); ++i) {
      switch (const Plan::Buffer& buffer = plan_.buffers[i]; buffer.kind) {
        case Kind::kInput: places_[i] = {inputs[i].storage(), inputs[i].offset()}; break;
        case Kind::kFixed: places_[i] = {buffer.data.storage(), buffer.data.offset()}; break;
        case Kind::kArena: places_[i] = {shared_.arena, buffer.offset}; break;
        case Kind::kOutput: places_[i] = {Storage::Allocate(buffer.size)}; break;
      }
    }
    for (const Plan::Step& step : plan_.steps) {
      if (absl::Status status = RunStep(step); !status.ok()) return At(step.origin->Describe(), status);
    }
    std::vector<Tensor> outputs;
    outputs.reserve(plan_.outputs.size());
    for (const Plan::Slot& slot : plan_.outputs) outputs.push_back(TensorOf(slot));
    return outputs;
  }

 private:
  // Where a buffer is during a run.
  struct Place {
    std::shared_ptr<Storage> storage;
    size_t offset = 0;
  };

  void AlignConstants(Plan::Step& step) {
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      int& buffer = step.inputs[i].buffer;
      if (buffer < 0 || plan_.buffers[buffer].kind != Kind::kFixed || i == step.kernel.raw_input) continue;
      const Tensor& aligned = *aligned_.emplace_back(shared_.weights.Aligned(plan_.buffers[buffer].data));
      buffer = static_cast<int>(plan_.buffers.size());
      plan_.buffers.push_back({.kind = Kind::kFixed, .data = aligned});
    }
  }

  std::byte* AddressOf(int buffer) const {
    return buffer < 0 ? nullptr : places_[buffer].storage->data() + places_[buffer].offset;
  }

  Tensor TensorOf(const Plan::Slot& slot) const {
    const Place& place = places_[slot.buffer];
    return *Tensor::Within(place.storage, place.offset, slot.type.dtype, *slot.type.StaticShape());
  }

  absl::Status RunStep(const Plan::Step& step) {
    const size_t count = step.inputs.size();
    const std::span addresses(addresses_.data(), count + step.outputs.size());
    for (size_t i = 0; i < addresses.size(); ++i)
      addresses[i] = AddressOf((i < count ? step.inputs[i] : step.outputs[i - count]).buffer);
    if (step.kernel.run) {
      return step.kernel.run({addresses.first(count), addresses.subspan(count),
                              reinterpret_cast<float*>(AddressOf(step.scratch)), *shared_.pool});
    }
    OpCall call{*step.def, step.node->attributes(), OpCall::Operands(count), static_cast<int>(step.outputs.size())};
    std::vector<Tensor> operands(count);
    for (size_t i = 0; i < count; ++i) {
      if (step.inputs[i].buffer >= 0)
        call.operands[i] = {&step.inputs[i].type, &(operands[i] = TensorOf(step.inputs[i]))};
    }
    GF_ASSIGN_OR_RETURN(const Tensors results, Evaluate(shared_.registry, call));
    for (size_t i = 0; i < results.size(); ++i) {
      if (step.outputs[i].buffer < 0) continue;
      GF_CHECK(results[i].byte_size() == plan_.buffers[step.outputs[i].buffer].size);
      std::memcpy(addresses[count + i], results[i].bytes(), results[i].byte_size());
    }
    return absl::OkStatus();
  }

  Plan plan_;
  SharedByPlans& shared_;
  std::vector<Place> places_;
  std::vector<std::byte*> addresses_;  // Of one step's inputs, then of its outputs.
  std::vector<std::shared_ptr<const Tensor>> aligned_;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(const OpRegistry& registry, const ExecutorOptions& options)
      : shared_{registry, kernels::MakeThreadPool(options.threads)}, use_kernels_(options.use_kernels) {}

  absl::StatusOr<Kernel> Choose(const OpCall& call, std::span<const DType> /*stored*/,
                                std::span<const Type> results) override {
    return use_kernels_ ? ChooseKernel(call, results, shared_.weights, threads()).value_or(Kernel()) : Kernel();
  }
  bool Decomposes(const OpCall& call) const override { return use_kernels_ && call.type(0).dtype == DType::kF32; }
  absl::StatusOr<std::unique_ptr<BoundPlan>> Bind(Plan plan) override {
    return std::make_unique<CpuPlan>(std::move(plan), shared_);
  }
  int threads() const override { return shared_.pool->threads(); }

 private:
  SharedByPlans shared_;
  bool use_kernels_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(const OpRegistry& registry, const ExecutorOptions& options) {
  return std::make_unique<CpuBackend>(registry, options);
}

}  // namespace graphfuse
