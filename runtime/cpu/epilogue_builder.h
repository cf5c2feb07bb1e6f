// The epilogue of a product or a convolution: what its op asks for, and then the elementwise steps that follow it.
#pragma once

#include "graphfuse/kernels/cpu/epilogue.h"
#include "graphfuse/runtime/cpu/lowering.h"

namespace graphfuse::cpu {

// An epilogue but for its addresses, which are among a kernel's inputs from `first` on.
struct UnboundEpilogue {
  kernels::Epilogue Bind(const KernelArgs& a) const {
    return {a.in(first),     {a.in(first + 1), addend_stride},  activation, a.in(first + 2),
            a.in(first + 3), {a.in(first + 4), residual_stride}};
  }

  size_t first;
  int64_t addend_stride, residual_stride;
  std::optional<kernels::UnaryFunction> activation;
};

class EpilogueBuilder {
 public:
  // In the order in which they apply.
  enum Part : uint8_t { kBias, kAddend, kActivation, kGain, kShift, kResidual, kEnd };

  // The result is a matrix of rows in `order`.
  EpilogueBuilder(Lowering& lowering, const Slot& result, Order order)
      : lowering_(lowering), result_(&result), order_(std::move(order)) {}

  // The addend and the residual broadcast against the result, and the others have a number for each column. Absent
  // parts are ignored.
  void Set(Part part, const View& view);
  void SetActivation(const std::optional<kernels::UnaryFunction>& activation);
  // Takes on as many of the following steps as fit, which makes the last one's result its own.
  void AbsorbFollowers();

  const Slot& result() const { return *result_; }
  // Adds the parts to a kernel's inputs.
  UnboundEpilogue Finish(std::vector<View>& inputs) const;

 private:
  bool Absorb(const Step& step);
  bool AbsorbFunction(const kernels::UnaryFunction& function);
  int64_t columns() const { return result_->type.dim(order_.back()).value(); }

  Lowering& lowering_;
  const Slot* result_;
  Order order_;
  Part next_ = kBias;  // The earliest that may still be set.
  std::array<View, kEnd> parts_;
  std::optional<kernels::UnaryFunction> activation_;
};

}  // namespace graphfuse::cpu
