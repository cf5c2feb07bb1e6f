#include "graphfuse/runtime/cpu/program.h"

#include <absl/cleanup/cleanup.h>

#include <chrono>
#include <cstring>

#include "graphfuse/ops/semantics.h"

namespace graphfuse::cpu {
namespace {

using Kind = Plan::Buffer::Kind;

// The memory of one run.
class Frame {
 public:
  Frame(const Program& program, std::span<const Tensor> inputs, const std::shared_ptr<Storage>& arena)
      : program_(program), inputs_(inputs), arena_(arena) {
    for (size_t i = 0; i < program.buffers.size(); ++i) {
      if (program.buffers[i].kind == Kind::kOutput)
        outputs_.emplace_back(i, Storage::Allocate(program.buffers[i].size));
    }
  }

  Tensor TensorAt(const Program::Place& place, const Type& type) const {
    const auto [storage, offset] = Locate(place.buffer);
    return *Tensor::Within(storage, offset + place.offset, type.dtype, *type.StaticShape());
  }

  absl::Status Run(const Program::Instruction& instruction) {
    addresses_.clear();
    for (const Program::Place& place : instruction.places) addresses_.push_back(AddressOf(place));
    const std::span<std::byte* const> tensors(addresses_.data(), addresses_.size() - 1);
    const KernelArgs args{tensors.first(instruction.inputs), tensors.subspan(instruction.inputs),
                          reinterpret_cast<float*>(addresses_.back()), *program_.machine.pool};
    return instruction.run ? instruction.run(args) : EvaluatePlainly(instruction, args);
  }

 private:
  struct Location {
    const std::shared_ptr<Storage>& storage;
    size_t offset;
  };

  Location Locate(int index) const {
    const Plan::Buffer& buffer = program_.buffers[index];
    if (buffer.kind == Kind::kArena) return {arena_, buffer.offset};
    if (buffer.kind == Kind::kOutput) return {std::ranges::lower_bound(outputs_, index, {}, &Output::first)->second, 0};
    const Tensor& tensor = buffer.kind == Kind::kInput ? inputs_[index] : buffer.data;
    return {tensor.storage(), tensor.offset()};
  }

  std::byte* AddressOf(const Program::Place& place) const {
    if (place.buffer < 0) return nullptr;
    const auto [storage, offset] = Locate(place.buffer);
    return storage->data() + offset + place.offset;
  }

  absl::Status EvaluatePlainly(const Program::Instruction& instruction, const KernelArgs& args) const {
    const Plan::Step& step = *instruction.evaluated;
    const size_t count = step.inputs.size();
    OpCall call{*step.def, step.node->attributes(), OpCall::Operands(count), static_cast<int>(step.outputs.size())};
    std::vector<Tensor> operands(count);
    for (size_t i = 0; i < count; ++i) {
      const Type& type = step.inputs[i].type;
      if (step.inputs[i].buffer >= 0)
        call.operands[i] = {&type, &(operands[i] = TensorAt(instruction.places[i], type))};
    }
    GF_ASSIGN_OR_RETURN(const Tensors results, Evaluate(program_.machine.registry, call));
    for (size_t i = 0; i < results.size(); ++i) {
      if (step.outputs[i].buffer < 0) continue;
      GF_CHECK(results[i].byte_size() == program_.plan.buffers[step.outputs[i].buffer].size);
      std::memcpy(args.outputs[i], results[i].bytes(), results[i].byte_size());
    }
    return absl::OkStatus();
  }

  using Output = std::pair<int, std::shared_ptr<Storage>>;

  const Program& program_;
  std::span<const Tensor> inputs_;
  const std::shared_ptr<Storage>& arena_;
  absl::InlinedVector<Output, 4> outputs_;  // By buffer.
  absl::InlinedVector<std::byte*, 16> addresses_;
};

}  // namespace

std::shared_ptr<Storage> Arenas::Take(size_t size) {
  std::shared_ptr<Storage> arena;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    arena = std::move(idle_.back());
    idle_.pop_back();
  }
  if (arena != nullptr && arena->size() >= size) return arena;
  arena.reset();
  return Storage::Allocate(size);
}

void Arenas::Return(std::shared_ptr<Storage> arena) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(arena));
}

absl::StatusOr<std::vector<Tensor>> Program::Run(std::span<const Tensor> inputs) {
  using Clock = std::chrono::steady_clock;
  std::shared_ptr<Storage> arena = machine.arenas.Take(arena_size);
  const absl::Cleanup release = [&] { machine.arenas.Return(std::move(arena)); };
  Frame frame(*this, inputs, arena);
  for (const Instruction& instruction : instructions) {
    const Clock::time_point start = machine.profile ? Clock::now() : Clock::time_point();
    if (absl::Status status = frame.Run(instruction); !status.ok())
      return At(instruction.account.node->Describe(), status);
    if (machine.profile) {
      ProfileEntry entry = instruction.account;
      entry.milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
      machine.profile->Add(entry);
    }
  }
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) results.push_back(frame.TensorAt(outputs[i], plan.outputs[i].type));
  return results;
}

}  // namespace graphfuse::cpu
