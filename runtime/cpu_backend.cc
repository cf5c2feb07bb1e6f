#include "graphfuse/runtime/cpu_backend.h"

#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse {
namespace {

// Kernels are chosen only when a whole Plan is bound, since layouts and fusions depend on the steps around them.
class CpuBackend : public Backend {
 public:
  CpuBackend(const OpRegistry& registry, const ExecutorOptions& options)
      : machine_{registry, options.pool ? options.pool : kernels::MakeThreadPool(options.threads), options.profile},
        use_kernels_(options.use_kernels) {}

  absl::StatusOr<Kernel> Choose(const OpCall&, std::span<const DType>, std::span<const Type>) override {
    return Kernel();
  }
  // The steps of a composite are not rounded to halves.
  bool Decomposes(const OpCall& call) const override {
    return use_kernels_ && std::ranges::none_of(call.operands, [](const OpCall::Operand& operand) {
             return operand.type != nullptr && IsHalf(operand.type->dtype);
           });
  }
  bool ChoosesLater(const OpCall& call, std::span<const Type> results) const override {
    return cpu::RuleFor(call, results) != nullptr;
  }
  absl::StatusOr<std::unique_ptr<BoundPlan>> Bind(Plan plan) override {
    return cpu::Lower(std::move(plan), use_kernels_, machine_, weights_);
  }
  size_t plan_budget() const override { return size_t{16} << 20; }
  bool is_reentrant() const override { return true; }
  int threads() const override { return machine_.pool->threads(); }

 private:
  cpu::Machine machine_;
  cpu::WeightCache weights_{*machine_.pool};
  bool use_kernels_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(const OpRegistry& registry, const ExecutorOptions& options) {
  return std::make_unique<CpuBackend>(registry, options);
}

}  // namespace graphfuse
