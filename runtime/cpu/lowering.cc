#include "graphfuse/runtime/cpu/lowering.h"

#include "graphfuse/kernels/cpu/copy.h"
#include "graphfuse/runtime/arena.h"

namespace graphfuse::cpu {
namespace {

using Kind = Plan::Buffer::Kind;

Program::Place PlaceOf(const View& view) {
  return {view.buffer, static_cast<size_t>(view.exists() ? view.offset * SizeOf(view.dtype) : 0)};
}

bool Lies(const View& view, const Order& order, Packing packing) {
  return packing == Packing::kDense ? view.IsDense(order) : view.RowStride(order).has_value();
}

}  // namespace

OpCall CallOf(const Step& step) {
  OpCall call{*step.def, step.node->attributes(), {}, static_cast<int>(step.outputs.size())};
  for (const Slot& slot : step.inputs) {
    call.operands.push_back({slot.buffer < 0 ? nullptr : &slot.type, slot.data.has_data() ? &slot.data : nullptr});
  }
  return call;
}

Lowering::Lowering(Program& program, WeightCache& weights)
    : program_(program),
      plan_(program.plan),
      weights_(weights),
      done_(plan_.steps.size()),
      views_(plan_.buffers.size()),
      reserved_(plan_.buffers.size()),
      readers_(plan_.buffers.size()),
      producers_(plan_.buffers.size()) {
  for (size_t i = 0; i < plan_.buffers.size() && plan_.buffers[i].kind == Kind::kInput; ++i) {
    program_.buffers.push_back(plan_.buffers[i]);
  }
  const auto note = [&](const Slot& slot, const Step* reader) {
    if (slot.buffer < 0) return;
    readers_[slot.buffer].push_back(reader);
    if (plan_.buffers[slot.buffer].kind != Kind::kInput) return;
    views_[slot.buffer] = View::Dense(slot.buffer, slot.type.dtype, ShapeOf(slot), PlainOrder(slot.type.rank()));
  };
  for (const Step& step : plan_.steps) {
    for (const Slot& slot : step.inputs) note(slot, &step);
  }
  for (const Slot& slot : plan_.outputs) note(slot, nullptr);
}

const Step* Lowering::Next() {
  while (next_ < done_.size() && done_[next_]) ++next_;
  if (next_ == done_.size()) return nullptr;
  done_[next_] = true;
  origin_ = plan_.steps[next_].origin;
  return &plan_.steps[next_];
}

const Step* Lowering::After(const Step& step) const {
  for (size_t i = IndexOf(step) + 1; i < done_.size(); ++i) {
    if (!done_[i]) return &plan_.steps[i];
  }
  return nullptr;
}

const Step* Lowering::SoleReader(const Slot& slot) const {
  if (Readers(slot).size() != 1 || Readers(slot)[0] == nullptr) return nullptr;
  const Step* reader = Readers(slot)[0];
  return std::ranges::find(reader->inputs, slot.buffer, &Slot::buffer)->type.shape == slot.type.shape ? reader
                                                                                                      : nullptr;
}

View Lowering::Read(const Step& step, size_t operand) {
  return operand < step.inputs.size() ? Read(step.inputs[operand]) : View();
}

View Lowering::Read(const Slot& slot) {
  if (slot.buffer < 0) return {};
  if (!views_[slot.buffer].exists()) {
    GF_CHECK(plan_.buffers[slot.buffer].kind == Kind::kFixed);
    views_[slot.buffer] = Wrap(*program_.constants.emplace_back(weights_.Aligned(plan_.buffers[slot.buffer].data)));
  }
  return Reshape(views_[slot.buffer], ShapeOf(slot));
}

View Lowering::ReadBytes(const Slot& slot) { return slot.data.has_data() ? Wrap(slot.data) : Read(slot); }

View Lowering::Constant(const Tensor& tensor) { return Wrap(tensor.To(tensor.dtype())); }

View Lowering::Wrap(const Tensor& tensor) {
  program_.buffers.push_back({.kind = Kind::kFixed, .data = tensor});
  return View::Dense(static_cast<int>(program_.buffers.size()) - 1, tensor.dtype(), tensor.shape(),
                     PlainOrder(tensor.rank()));
}

View Lowering::NewBuffer(DType dtype, const Ints& dims, const Order& order) {
  program_.buffers.push_back({Kind::kArena, static_cast<size_t>(Product(dims)) * SizeOf(dtype)});
  return View::Dense(static_cast<int>(program_.buffers.size()) - 1, dtype, dims, order);
}

View Lowering::Arrange(const View& view, const Order& order, Packing packing) {
  if (!view.exists() || Lies(view, order, packing)) return view;
  for (const auto& [original, copy] : copies_[view.buffer]) {
    if (original == view && copy.IsDense(order)) return copy;
  }
  View copy = NewBuffer(view.dtype, view.dims, order);
  Copy(view, copy);
  copies_[view.buffer].emplace_back(view, copy);
  return copy;
}

View Lowering::Reshape(const View& view, const Ints& dims) {
  if (view.dims == dims) return view;
  std::optional<View> reshaped = view.Reshaped(dims);
  return reshaped ? *std::move(reshaped) : *Arrange(view, view.OrderFor(dims)).Reshaped(dims);
}

void Lowering::Copy(const View& from, const View& to) {
  const Order order = to.order();
  const kernels::StridedCopy copy(InOrder(to.dims, order), InOrder(from.strides, order), InOrder(to.strides, order),
                                  SizeOf(to.dtype));
  Emit({"copy"}, {from}, {to}, [copy](const KernelArgs& a) { copy.Run(a.inputs[0], a.outputs[0], a.pool); });
}

View Lowering::PartOfConcat(const Slot& part, const Order& order) {
  for (const Step* reader : Readers(part)) {
    if (reader == nullptr || reader->def->name() != "concat" || reader->outputs[0].type.rank() != part.type.rank())
      continue;
    const int axis = *ResolveAxis(CallOf(*reader).Int("axis"), part.type.rank());
    int64_t begin = 0;
    for (const Slot& each : reader->inputs) {
      if (each.buffer == part.buffer && each.type.shape == part.type.shape) {
        return Reserve(reader->outputs[0], order, Packing::kRows).Slice(axis, begin, part.type.dim(axis).value());
      }
      begin += each.type.rank() == part.type.rank() ? each.type.dim(axis).value() : 0;
    }
  }
  return {};
}

View Lowering::Reserve(const Slot& result, const Order& order, Packing packing) {
  if (reserved_[result.buffer].exists()) return reserved_[result.buffer];
  View view = packing == Packing::kRows ? PartOfConcat(result, order) : View();
  if (!view.exists() || !view.RowStride(order)) view = NewBuffer(result.type.dtype, ShapeOf(result), order);
  return reserved_[result.buffer] = view;
}

View Lowering::Allocate(const Slot& result, const Order& order, Packing packing) {
  if (result.buffer < 0) return {};
  Define(result, Reserve(result, order, packing));
  return views_[result.buffer];
}

void Lowering::Define(const Slot& result, View view) {
  if (result.buffer >= 0) views_[result.buffer] = std::move(view), producers_[result.buffer] = origin_;
}

Program::Instruction& Lowering::Append(const Work& work, const std::vector<View>& inputs,
                                       const std::vector<View>& outputs) {
  const int index = static_cast<int>(program_.instructions.size());
  Program::Instruction& instruction = program_.instructions.emplace_back();
  instruction.account = {origin_, work.kernel, 0, work.operations,
                         static_cast<double>(work.weight_floats * sizeof(float))};
  instruction.inputs = inputs.size();
  instruction.places.reserve(inputs.size() + outputs.size() + 1);
  const auto touch = [&](const View& view) {
    instruction.places.push_back(PlaceOf(view));
    if (!view.exists()) return;
    Plan::Buffer& buffer = program_.buffers[view.buffer];
    buffer.last_step = index;
    if (buffer.first_step < 0) buffer.first_step = index;
  };
  for (const std::vector<View>* views : {&inputs, &outputs}) {
    for (const View& view : *views) {
      touch(view);
      if (view.exists() && program_.machine.profile) {
        instruction.account.bytes += static_cast<double>(view.Distinct().size() * SizeOf(view.dtype));
      }
    }
  }
  touch(work.scratch_floats > 0 ? NewBuffer(DType::kF32, {work.scratch_floats}, {0}) : View());
  return instruction;
}

void Lowering::Evaluate(const Step& step) {
  std::vector<View> inputs, outputs;
  inputs.reserve(step.inputs.size()), outputs.reserve(step.outputs.size());
  for (const Slot& slot : step.inputs) inputs.push_back(Dense(ReadBytes(slot)));
  for (const Slot& slot : step.outputs) {
    outputs.push_back(slot.buffer < 0 ? View()
                                      : NewBuffer(slot.type.dtype, ShapeOf(slot), PlainOrder(slot.type.rank())));
    Define(slot, outputs.back());
  }
  Append({"plain evaluator"}, inputs, outputs).evaluated = &step;
}

void Lowering::Finish() {
  for (const Slot& slot : plan_.outputs) {
    origin_ = producers_[slot.buffer];
    View view = Dense(ReadBytes(slot));
    // A part must not keep the whole alive.
    const Plan::Buffer whole = program_.buffers[view.buffer];
    if (whole.kind == Kind::kArena && whole.size != static_cast<size_t>(view.size() * SizeOf(view.dtype))) {
      const View part = std::exchange(view, NewBuffer(view.dtype, view.dims, PlainOrder(view.rank())));
      Copy(part, view);
    }
    if (Kind& kind = program_.buffers[view.buffer].kind; kind == Kind::kArena) kind = Kind::kOutput;
    program_.outputs.push_back(PlaceOf(view));
  }
  program_.arena_size = PlaceInArena(program_.buffers);
}

}  // namespace graphfuse::cpu
