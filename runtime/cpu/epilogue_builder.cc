#include "graphfuse/runtime/cpu/epilogue_builder.h"

#include "graphfuse/runtime/cpu/element_op.h"

namespace graphfuse::cpu {

using kernels::BinaryOp;
using kernels::UnaryOp;

void EpilogueBuilder::Set(Part part, const View& view) {
  if (!view.exists()) return;
  parts_[part] = part == kAddend || part == kResidual
                     ? lowering_.Arrange(view.Broadcast(ShapeOf(*result_)), order_, Packing::kRows)
                     : lowering_.Dense(view);
  next_ = std::max(next_, static_cast<Part>(part + 1));
}

void EpilogueBuilder::SetActivation(const std::optional<kernels::UnaryFunction>& activation) {
  if (!activation) return;
  activation_ = activation;
  next_ = std::max(next_, kGain);
}

void EpilogueBuilder::AbsorbFollowers() {
  for (const Step* step = nullptr; (step = lowering_.SoleReader(*result_)) != nullptr && Absorb(*step);) {
    lowering_.Absorb(*step);
    result_ = &step->outputs[0];
  }
}

bool EpilogueBuilder::AbsorbFunction(const kernels::UnaryFunction& function) {
  if (function.op != UnaryOp::kAffine) {
    if (next_ > kActivation) return false;
    return SetActivation(function), true;
  }
  if (next_ > (function.alpha != 1 ? kGain : kShift)) return false;
  const auto row_of = [&](float number) {
    Ints shape(order_.size(), 1);
    shape[order_.back()] = columns();
    return lowering_.Constant(Tensor::Of(std::vector(columns(), number), shape));
  };
  if (function.alpha != 1) Set(kGain, row_of(function.alpha));
  if (function.beta != 0) Set(next_ <= kAddend ? next_ : kShift, row_of(function.beta));
  return true;
}

bool EpilogueBuilder::Absorb(const Step& step) {
  const std::optional<ElementOp> op = ElementOpOf(CallOf(step));
  if (!op || step.outputs[0].type.shape != result_->type.shape) return false;
  if (const auto* function = std::get_if<kernels::UnaryFunction>(&op->op)) return AbsorbFunction(*function);
  const int other = step.inputs[0].buffer == result_->buffer ? 1 : 0;
  const BinaryOp binary = std::get<BinaryOp>(op->op);
  if ((binary != BinaryOp::kAdd && binary != BinaryOp::kMul) || op->a == op->b ||
      !lowering_.IsReady(step.inputs[other])) {
    return false;
  }
  const int64_t size = CountOf(step.inputs[other].type);
  const bool is_row = size == columns() && (size == 1 || BroadcastPattern(step, other)[order_.back()] != 0);
  // The first part that is still free, of those that can take the operand.
  const auto first_free = [&](std::initializer_list<Part> parts) {
    const Part* part = std::ranges::lower_bound(parts, next_);
    return part != parts.end() ? *part : kEnd;
  };
  const Part part = binary == BinaryOp::kMul         ? (is_row ? first_free({kGain}) : kEnd)
                    : is_row                         ? first_free({kBias, kAddend, kShift, kResidual})
                    : size == CountOf(result_->type) ? first_free({kAddend, kResidual})
                                                     : kEnd;
  if (part == kEnd) return false;
  Set(part, part == kAddend || part == kResidual ? ReadBroadcast(lowering_, step, other) : lowering_.Read(step, other));
  return true;
}

UnboundEpilogue EpilogueBuilder::Finish(std::vector<View>& inputs) const {
  const auto stride = [&](Part part) { return parts_[part].exists() ? *parts_[part].RowStride(order_) : 0; };
  const UnboundEpilogue epilogue{inputs.size(), stride(kAddend), stride(kResidual), activation_};
  for (const Part part : {kBias, kAddend, kGain, kShift, kResidual}) inputs.push_back(parts_[part]);
  return epilogue;
}

}  // namespace graphfuse::cpu
