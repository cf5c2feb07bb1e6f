#include "graphfuse/runtime/plan.h"

#include <deque>

#include "graphfuse/ops/builder.h"
#include "graphfuse/ops/primitive.h"
#include "graphfuse/ops/semantics.h"
#include "graphfuse/runtime/arena.h"
#include "graphfuse/runtime/backend.h"

namespace graphfuse {
namespace {

// Larger tensors that follow from shapes alone are still computed on each run, so that cached Plans stay small.
constexpr int64_t kEarlyBytes = 256 << 10;
constexpr size_t kInferredKept = 32;

using Buffer = Plan::Buffer;
using Slot = Plan::Slot;
using Step = Plan::Step;

class Compiler {
 public:
  Compiler(Plan& plan, const Segment& segment, const PlanResources& resources)
      : plan_(plan), segment_(segment), resources_(resources) {}

  absl::Status Compile(std::span<const Tensor> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Slot fed{AddBuffer({Buffer::Kind::kInput, inputs[i].byte_size()}), inputs[i].type().WithoutContents(),
                     inputs[i].dtype()};
      slots_[segment_.inputs[i]] = fed;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (segment_.sizing.contains(segment_.inputs[i])) slots_[segment_.inputs[i]] = FixedSlot(inputs[i].Copy());
    }
    for (const Node* node : segment_.nodes) {
      if (absl::Status status = Add(*node, *node); !status.ok()) return At(node->Describe(), status);
    }
    for (const Value* output : segment_.outputs) {
      Buffer& buffer = plan_.buffers[plan_.outputs.emplace_back(slots_.at(output)).buffer];
      if (buffer.kind == Buffer::Kind::kArena) buffer.kind = Buffer::Kind::kOutput;
    }
    plan_.arena_size = PlaceInArena(plan_.buffers);
    return absl::OkStatus();
  }

 private:
  int AddBuffer(Buffer buffer) {
    plan_.buffers.push_back(std::move(buffer));
    return static_cast<int>(plan_.buffers.size()) - 1;
  }

  int AddResultBuffer(size_t size, int step) {
    return AddBuffer({.kind = Buffer::Kind::kArena, .size = size, .last_step = step, .first_step = step});
  }

  Slot FixedSlot(const Tensor& data) {
    return {AddBuffer({.kind = Buffer::Kind::kFixed, .data = data}), data.type(), data.dtype(), data};
  }

  Slot SlotOf(const Value* value) {
    if (value == nullptr) return {};
    if (const auto found = slots_.find(value); found != slots_.end()) return found->second;
    return slots_[value] = FixedSlot(value->data() ? *value->data() : resources_.known.at(value));
  }

  // A composite's types take a decomposition to find, and layers repeat, so the answers are kept.
  absl::StatusOr<Types> Infer(const Step& step, const OpCall& call) {
    if (!step.def->is_composite() || step.def->result_like >= 0) return InferResults(resources_.registry, call);
    const auto same_type = [](const Slot& slot, const Type& type) {
      return slot.type.dtype == type.dtype && slot.type.shape == type.shape && slot.type.contents == type.contents;
    };
    for (const auto& [node, operands, results] : inferred_) {
      if (node->op() == step.node->op() && node->results().size() == step.node->results().size() &&
          std::ranges::equal(step.inputs, operands, same_type) &&
          std::ranges::equal(node->attributes(), call.attributes)) {
        return results;
      }
    }
    GF_ASSIGN_OR_RETURN(Types results, InferResults(resources_.registry, call));
    if (inferred_.size() == kInferredKept) inferred_.pop_back();
    inferred_.push_front({step.node, {}, results});
    for (const Slot& slot : step.inputs) inferred_.front().operands.push_back(slot.type);
    return results;
  }

  absl::Status Add(const Node& node, const Node& origin) {
    const OpRegistry& registry = resources_.registry;
    Step step{&origin, &node, registry.Find(node.op())};
    for (const Value* operand : node.operands()) step.inputs.push_back(SlotOf(operand));
    OpCall call{*step.def, node.attributes(), {}, static_cast<int>(node.results().size())};
    absl::InlinedVector<DType, 6> stored;
    bool all_known = true;
    for (const Slot& slot : step.inputs) {
      call.operands.push_back({slot.buffer < 0 ? nullptr : &slot.type, slot.data.has_data() ? &slot.data : nullptr});
      stored.push_back(slot.stored);
      all_known &= slot.buffer < 0 || slot.data.has_data();
    }
    GF_ASSIGN_OR_RETURN(const Types types, Infer(step, call));
    for (const Type& type : types) {
      if (!type.StaticShape()) return Invalid("the result, {}, has no valid size", type.ToString());
      GF_RETURN_IF_ERROR(ByteSize(type.dtype, *type.StaticShape()).status());
    }
    const bool sizes =
        std::ranges::any_of(node.results(), [&](const Value* result) { return segment_.sizing.contains(result); });
    if (node.op() == "shape_of" || (all_known && (sizes || FoldsWithin(call, types, kEarlyBytes)))) {
      GF_ASSIGN_OR_RETURN(const Tensors results, Evaluate(registry, call));
      for (size_t i = 0; i < results.size(); ++i) {
        slots_[node.result(i)] = FixedSlot(results[i]);
        if (!IsReshape(node.op())) plan_.computed_bytes += results[i].byte_size();
      }
      return absl::OkStatus();
    }
    if (IsReshape(node.op())) {
      slots_[node.result()] = {step.inputs[0].buffer, types[0].WithoutContents(), step.inputs[0].stored};
      return absl::OkStatus();
    }
    GF_ASSIGN_OR_RETURN(step.kernel, resources_.backend.Choose(call, stored, types));
    // The parts of a composite may have kernels.
    if (!step.kernel.run && step.def->is_composite() && resources_.backend.Decomposes(call) &&
        !resources_.backend.ChoosesLater(call, types))
      return AddDecomposition(step, types);
    AddStep(std::move(step), types);
    return absl::OkStatus();
  }

  absl::Status AddDecomposition(const Step& step, const Types& types) {
    Graph& graph = *plan_.decompositions.emplace_back(std::make_unique<Graph>());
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
    const int index = static_cast<int>(plan_.steps.size());
    for (const Slot& slot : step.inputs) {
      if (slot.buffer >= 0) plan_.buffers[slot.buffer].last_step = index;
    }
    const std::vector<SlotCompat>& declared = step.def->compat.outputs;
    for (size_t i = 0; i < types.size(); ++i) {
      const DType stored = step.kernel.stored.empty() ? types[i].dtype : step.kernel.stored[i];
      Slot& slot = step.outputs.emplace_back(Slot{.type = types[i].WithoutContents(), .stored = stored});
      if (i < declared.size() && declared[i].optional && step.node->result(i)->uses().empty()) continue;
      slot.buffer = AddResultBuffer(*ByteSize(stored, *slot.type.StaticShape()), index);
      slots_[step.node->result(i)] = slot;
    }
    if (step.kernel.scratch_floats > 0)
      step.scratch = AddResultBuffer(step.kernel.scratch_floats * sizeof(float), index);
    plan_.steps.push_back(std::move(step));
  }

  Plan& plan_;
  const Segment& segment_;
  const PlanResources& resources_;
  absl::flat_hash_map<const Value*, Slot> slots_;
  struct Inferred {
    const Node* node;
    std::vector<Type> operands;
    Types results;
  };
  std::deque<Inferred> inferred_;  // The latest first.
};

}  // namespace

absl::StatusOr<Plan> Plan::Compile(const Segment& segment, std::span<const Tensor> inputs,
                                   const PlanResources& resources) {
  Plan plan;
  GF_RETURN_IF_ERROR(Compiler(plan, segment, resources).Compile(inputs));
  return plan;
}

}  // namespace graphfuse
