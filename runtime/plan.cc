#include "graphfuse/runtime/plan.h"

#include <absl/cleanup/cleanup.h>

#include <cstring>
#include <map>

#include "graphfuse/ops/builder.h"
#include "graphfuse/ops/primitive.h"
#include "graphfuse/ops/semantics.h"

namespace graphfuse {
namespace {

// Larger tensors that follow from shapes alone are still computed on each run, so that cached Plans stay small.
constexpr int64_t kEarlyBytes = 256 << 10;
constexpr size_t kAlignment = 64;

}  // namespace

class Plan::Compiler {
 public:
  Compiler(Plan& plan, const Segment& segment, PlanResources& resources)
      : plan_(plan), segment_(segment), resources_(resources) {}

  absl::Status Compile(std::span<const Tensor> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Slot fed{AddBuffer({Buffer::Kind::kInput}), inputs[i].type().WithoutContents()};
      slots_[segment_.inputs[i]] = fed;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (segment_.sizing.contains(segment_.inputs[i])) slots_[segment_.inputs[i]] = FixedSlot(inputs[i].Copy());
    }
    for (const Node* node : segment_.nodes) {
      if (absl::Status status = Add(*node, *node); !status.ok()) return At(node->Describe(), status);
    }
    for (const Value* output : segment_.outputs) {
      Buffer& buffer = plan_.buffers_[plan_.outputs_.emplace_back(slots_.at(output)).buffer];
      if (buffer.kind == Buffer::Kind::kArena) buffer.kind = Buffer::Kind::kOutput;
    }
    PlaceInArena();
    return absl::OkStatus();
  }

 private:
  int AddBuffer(Buffer buffer) {
    plan_.buffers_.push_back(std::move(buffer));
    return static_cast<int>(plan_.buffers_.size()) - 1;
  }

  Slot FixedSlot(const Tensor& data) {
    return {AddBuffer({.kind = Buffer::Kind::kFixed, .storage = data.storage(), .offset = data.offset()}), data.type(),
            data};
  }

  Slot SlotOf(const Value* value) {
    if (value == nullptr) return {};
    if (const auto found = slots_.find(value); found != slots_.end()) return found->second;
    return slots_[value] = FixedSlot(value->data() ? *value->data() : resources_.known.at(value));
  }

  absl::Status Add(const Node& node, const Node& origin) {
    const OpRegistry& registry = resources_.registry;
    Step step{&origin, &node, registry.Find(node.op())};
    for (const Value* operand : node.operands()) step.inputs.push_back(SlotOf(operand));
    OpCall call{*step.def, node.attributes(), {}, static_cast<int>(node.results().size())};
    bool all_known = true;
    for (const Slot& slot : step.inputs) {
      call.operands.push_back({slot.buffer < 0 ? nullptr : &slot.type, slot.data.has_data() ? &slot.data : nullptr});
      all_known &= slot.buffer < 0 || slot.data.has_data();
    }
    GF_ASSIGN_OR_RETURN(const Types types, InferResults(registry, call));
    for (const Type& type : types) {
      if (!type.StaticShape()) return Invalid("the result, {}, has no valid size", type.ToString());
      GF_RETURN_IF_ERROR(ByteSize(type.dtype, *type.StaticShape()).status());
    }
    const bool sizes =
        std::ranges::any_of(node.results(), [&](const Value* result) { return segment_.sizing.contains(result); });
    if (node.op() == "shape_of" || (all_known && (sizes || FoldsWithin(call, types, kEarlyBytes)))) {
      GF_ASSIGN_OR_RETURN(const Tensors results, Evaluate(registry, call));
      for (size_t i = 0; i < results.size(); ++i) slots_[node.result(i)] = FixedSlot(results[i]);
      return absl::OkStatus();
    }
    if (IsReshape(node.op())) {
      slots_[node.result()] = {step.inputs[0].buffer, types[0].WithoutContents()};
      return absl::OkStatus();
    }
    if (resources_.use_kernels) {
      step.kernel = ChooseKernel(call, types, resources_.weights, resources_.pool.threads()).value_or(Kernel());
      // The parts of a composite may have kernels.
      if (!step.kernel.run && step.def->is_composite() && call.type(0).dtype == DType::kF32)
        return AddDecomposition(step, types);
    }
    AddStep(std::move(step), types);
    return absl::OkStatus();
  }

  absl::Status AddDecomposition(const Step& step, const Types& types) {
    Graph& graph = *plan_.decompositions_.emplace_back(std::make_unique<Graph>());
    Rewriter rewriter(graph);
    Values operands;
    for (const Slot& slot : step.inputs) {
      operands.push_back(slot.buffer < 0        ? nullptr
                         : slot.data.has_data() ? rewriter.AddConstant(slot.data)
                                                : rewriter.AddArgument(graph.body(), "", slot.type));
      if (slot.buffer >= 0) slots_[operands.back()] = slot;
    }
    Builder builder(rewriter, resources_.registry, *graph.body().terminator());
    GF_ASSIGN_OR_RETURN(const Values results, builder.Decompose(*step.def, operands, step.node->attributes()));
    rewriter.SetResults(graph.body(), results);
    for (const Node& part : graph.body()) GF_RETURN_IF_ERROR(Add(part, *step.origin));
    for (size_t i = 0; i < results.size(); ++i) {
      const Slot slot = SlotOf(results[i]);
      if (!Compatible(slot.type, types[i])) return Invalid("the other operands do not fit {}", types[i].ToString());
      slots_[step.node->result(i)] = slot;
    }
    return absl::OkStatus();
  }

  void AddStep(Step step, const Types& types) {
    const int index = static_cast<int>(plan_.steps_.size());
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      Slot& slot = step.inputs[i];
      if (slot.buffer < 0) continue;
      if (step.kernel.run && plan_.buffers_[slot.buffer].kind == Buffer::Kind::kFixed && i != step.kernel.raw_input) {
        slot = FixedSlot(*plan_.aligned_.emplace_back(resources_.weights.Aligned(plan_.TensorOf(slot))));
      }
      plan_.buffers_[slot.buffer].last_step = index;
    }
    const std::vector<SlotCompat>& declared = step.def->compat.outputs;
    for (size_t i = 0; i < types.size(); ++i) {
      Slot& slot = step.outputs.emplace_back(Slot{.type = types[i].WithoutContents()});
      if (i < declared.size() && declared[i].optional && step.node->result(i)->uses().empty()) continue;
      slot.buffer = AddBuffer({Buffer::Kind::kArena, *ByteSize(slot.type.dtype, *slot.type.StaticShape()), index});
      slots_[step.node->result(i)] = slot;
    }
    if (step.kernel.scratch_floats > 0)
      step.scratch = AddBuffer({Buffer::Kind::kArena, step.kernel.scratch_floats * sizeof(float), index});
    step.addresses.resize(step.inputs.size() + step.outputs.size());
    plan_.steps_.push_back(std::move(step));
  }

  // First fit, which reuses the memory that was touched most recently.
  void PlaceInArena() {
    std::map<size_t, const Buffer*> live;
    for (int index = 0; index < std::ssize(plan_.steps_); ++index) {
      std::erase_if(live, [&](const auto& entry) { return entry.second->last_step < index; });
      const auto place = [&](int id) {
        if (id < 0 || plan_.buffers_[id].kind != Buffer::Kind::kArena || plan_.buffers_[id].size == 0) return;
        Buffer& buffer = plan_.buffers_[id];
        for (const auto& [offset, other] : live) {
          if (buffer.offset + buffer.size <= offset) break;
          buffer.offset = (offset + other->size + kAlignment - 1) / kAlignment * kAlignment;
        }
        live[buffer.offset] = &buffer;
        plan_.arena_size_ = std::max(plan_.arena_size_, buffer.offset + buffer.size);
      };
      for (const Slot& slot : plan_.steps_[index].outputs) place(slot.buffer);
      place(plan_.steps_[index].scratch);
    }
  }

  Plan& plan_;
  const Segment& segment_;
  PlanResources& resources_;
  absl::flat_hash_map<const Value*, Slot> slots_;
};

absl::StatusOr<std::unique_ptr<Plan>> Plan::Compile(const Segment& segment, std::span<const Tensor> inputs,
                                                    PlanResources& resources) {
  auto plan = std::make_unique<Plan>();
  GF_RETURN_IF_ERROR(Compiler(*plan, segment, resources).Compile(inputs));
  return plan;
}

Tensor Plan::TensorOf(const Slot& slot) const {
  const Buffer& buffer = buffers_[slot.buffer];
  return *Tensor::Within(buffer.storage, buffer.offset, slot.type.dtype, *slot.type.StaticShape());
}

absl::StatusOr<std::vector<Tensor>> Plan::Run(std::span<const Tensor> inputs, PlanResources& resources) {
  if (resources.arena->size() < arena_size_) resources.arena = Storage::Allocate(arena_size_);
  const absl::Cleanup release = [&] {
    for (Buffer& buffer : buffers_) {
      if (buffer.kind != Buffer::Kind::kFixed) buffer.storage.reset();
    }
  };
  for (size_t i = 0; i < buffers_.size(); ++i) {
    Buffer& buffer = buffers_[i];
    if (buffer.kind == Buffer::Kind::kInput) buffer.storage = inputs[i].storage(), buffer.offset = inputs[i].offset();
    if (buffer.kind == Buffer::Kind::kArena) buffer.storage = resources.arena;
    if (buffer.kind == Buffer::Kind::kOutput) buffer.storage = Storage::Allocate(buffer.size);
  }
  for (Step& step : steps_) {
    if (absl::Status status = RunStep(step, resources); !status.ok()) return At(step.origin->Describe(), status);
  }
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (const Slot& slot : outputs_) outputs.push_back(TensorOf(slot));
  return outputs;
}

absl::Status Plan::RunStep(Step& step, PlanResources& resources) {
  const size_t count = step.inputs.size();
  for (size_t i = 0; i < step.addresses.size(); ++i)
    step.addresses[i] = AddressOf((i < count ? step.inputs[i] : step.outputs[i - count]).buffer);
  const std::span<std::byte* const> addresses(step.addresses);
  if (step.kernel.run) {
    return step.kernel.run({addresses.first(count), addresses.subspan(count),
                            reinterpret_cast<float*>(AddressOf(step.scratch)), resources.pool});
  }
  OpCall call{*step.def, step.node->attributes(), OpCall::Operands(count), static_cast<int>(step.outputs.size())};
  std::vector<Tensor> operands(count);
  for (size_t i = 0; i < count; ++i) {
    if (step.inputs[i].buffer >= 0)
      call.operands[i] = {&step.inputs[i].type, &(operands[i] = TensorOf(step.inputs[i]))};
  }
  GF_ASSIGN_OR_RETURN(const Tensors results, Evaluate(resources.registry, call));
  for (size_t i = 0; i < results.size(); ++i) {
    if (step.outputs[i].buffer < 0) continue;
    GF_CHECK(results[i].byte_size() == buffers_[step.outputs[i].buffer].size);
    std::memcpy(addresses[count + i], results[i].bytes(), results[i].byte_size());
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
