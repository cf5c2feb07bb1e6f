// What the rules of the ops use to turn a Plan's steps into a Program: views of its tensors, copies between layouts,
// and a look at the steps ahead, whose work a kernel may take on.
#pragma once

#include "graphfuse/runtime/cpu/program.h"
#include "graphfuse/runtime/cpu/view.h"
#include "graphfuse/runtime/cpu/weight_cache.h"

namespace graphfuse::cpu {

using Slot = Plan::Slot;
using Step = Plan::Step;

inline Ints ShapeOf(const Type& type) { return *type.StaticShape(); }
inline Ints ShapeOf(const Slot& slot) { return ShapeOf(slot.type); }
inline int64_t CountOf(const Type& type) { return Product(*type.shape).value(); }
// With the data of the operands that are known.
OpCall CallOf(const Step& step);

struct Work {
  std::string_view kernel;
  double operations = 0;
  int64_t weight_floats = 0;  // That the kernel has packed.
  int64_t scratch_floats = 0;
};

// Dense in the order that was asked for, or else a matrix of rows in that order.
enum class Packing : uint8_t { kDense, kRows };

class Lowering {
 public:
  Lowering(Program& program, WeightCache& weights);

  const OpRegistry& registry() const { return program_.machine.registry; }
  WeightCache& weights() const { return weights_; }
  int threads() const { return program_.machine.pool->threads(); }

  // The first step that is not done, which is then done. Null at the end.
  const Step* Next();
  // The first step after `step` that is not done, or null.
  const Step* After(const Step& step) const;
  // Marks a later step as done.
  void Absorb(const Step& step) { done_[IndexOf(step)] = true; }
  // Whether it has been computed, or needs no computing.
  bool IsReady(const Slot& slot) const {
    return slot.buffer < 0 || slot.data.has_data() || views_[slot.buffer].exists();
  }
  // One for each use. An output of the Plan counts as a use by null.
  std::span<const Step* const> Readers(const Slot& slot) const { return readers_[slot.buffer]; }
  // The step that makes the only use of `slot`, and that under the same shape, or null.
  const Step* SoleReader(const Slot& slot) const;

  // An absent operand gives a view that does not exist.
  View Read(const Step& step, size_t operand);
  View Read(const Slot& slot);
  // The same, but a constant may be unaligned.
  View ReadBytes(const Slot& slot);
  View Constant(const Tensor& tensor);

  // The same elements, copied if they do not lie as asked.
  View Arrange(const View& view, const Order& order, Packing packing = Packing::kDense);
  View Dense(const View& view) { return Arrange(view, PlainOrder(view.rank())); }
  View Reshape(const View& view, const Ints& dims);
  void Copy(const View& from, const View& to);

  // Memory for a result, which then counts as ready. With Packing::kRows it may be its part of a concat's result.
  View Allocate(const Slot& result, const Order& order, Packing packing = Packing::kDense);
  // Or in two steps. The view may have any shape of the result's size.
  View NewBuffer(DType dtype, const Ints& dims, const Order& order);
  void Define(const Slot& result, View view);

  // Appends a kernel, which gets the addresses of these views. `run` returns a status, or nothing if it cannot fail.
  template <typename Run>
  void Emit(const Work& work, const std::vector<View>& inputs, const std::vector<View>& outputs, Run run) {
    Program::Instruction& instruction = Append(work, inputs, outputs);
    if constexpr (std::is_void_v<std::invoke_result_t<Run, KernelArgs>>) {
      instruction.run = [run = std::move(run)](const KernelArgs& args) { return run(args), absl::OkStatus(); };
    } else {
      instruction.run = std::move(run);
    }
  }
  // Leaves a step to the plain evaluator.
  void Evaluate(const Step& step);

  // Makes the outputs dense, and places the rest in the arena.
  void Finish();

 private:
  size_t IndexOf(const Step& step) const { return &step - plan_.steps.data(); }
  View Wrap(const Tensor& tensor);
  View Reserve(const Slot& result, const Order& order, Packing packing);
  View PartOfConcat(const Slot& part, const Order& order);
  Program::Instruction& Append(const Work& work, const std::vector<View>& inputs, const std::vector<View>& outputs);

  Program& program_;
  const Plan& plan_;
  WeightCache& weights_;
  std::vector<bool> done_;
  size_t next_ = 0;
  const Node* origin_ = nullptr;  // Whose work is being emitted.
  // For each of the Plan's buffers.
  std::vector<View> views_, reserved_;
  std::vector<absl::InlinedVector<const Step*, 2>> readers_;
  std::vector<const Node*> producers_;
  absl::flat_hash_map<int, std::vector<std::pair<View, View>>> copies_;  // By the buffer of the original.
};

}  // namespace graphfuse::cpu
