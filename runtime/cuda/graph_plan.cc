#include "graphfuse/runtime/cuda/graph_plan.h"

#include "graphfuse/kernels/cuda/strided.h"
#include "graphfuse/kernels/rounding.h"

namespace graphfuse::cuda {
namespace {

using Kind = Plan::Buffer::Kind;

absl::Status Check(cudaError_t error) { return gpu::ToStatus(error, "running"); }

class GraphPlan : public BoundPlan {
 public:
  // Inputs and outputs lie behind the Plan's own part of the arena.
  GraphPlan(Plan plan, Card& card) : plan_(std::move(plan)), card_(card) {
    const auto append = [&](size_t size) {
      const size_t offset = kernels::RoundUp(plan_.arena_size, 256);
      plan_.arena_size = offset + size;
      return offset;
    };
    for (Plan::Buffer& buffer : plan_.buffers) {
      if (buffer.kind == Kind::kInput || buffer.kind == Kind::kOutput) buffer.offset = append(buffer.size);
    }
    for (const Plan::Slot& slot : plan_.outputs)
      output_offsets_.push_back(slot.stored == slot.type.dtype ? plan_.buffers[slot.buffer].offset
                                                               : append(BytesOf(slot)));
  }

  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs) override {
    GF_RETURN_IF_ERROR(Check(cudaSetDevice(card_.ordinal)));
    if (card_.arena == nullptr || card_.arena_size < plan_.arena_size) {
      card_.arena = nullptr;
      GF_ASSIGN_OR_RETURN(card_.arena, AllocateOnCard(plan_.arena_size));
      card_.arena_size = plan_.arena_size;
    }
    if (captured_in_ != card_.arena.get()) GF_RETURN_IF_ERROR(Capture());
    cudaStream_t stream = card_.stream();
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (plan_.buffers[i].last_step < 0) continue;
      GF_RETURN_IF_ERROR(Check(
          cudaMemcpyAsync(AddressOf(i), inputs[i].bytes(), inputs[i].byte_size(), cudaMemcpyHostToDevice, stream)));
    }
    GF_RETURN_IF_ERROR(Check(cudaEventRecord(card_.started.get(), stream)));
    GF_RETURN_IF_ERROR(Check(cudaGraphLaunch(graph_.get(), stream)));
    GF_RETURN_IF_ERROR(Check(cudaEventRecord(card_.finished.get(), stream)));
    std::vector<Tensor> outputs;
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      GF_ASSIGN_OR_RETURN(outputs.emplace_back(), FetchOutput(i, inputs));
    }
    GF_RETURN_IF_ERROR(Check(cudaStreamSynchronize(stream)));
    float milliseconds = 0;
    GF_RETURN_IF_ERROR(Check(cudaEventElapsedTime(&milliseconds, card_.started.get(), card_.finished.get())));
    card_.milliseconds += milliseconds;
    if (std::exchange(*card_.stray(), 0) != 0) return FindStray();
    return outputs;
  }

 private:
  static size_t BytesOf(const Plan::Slot& slot) { return *ByteSize(slot.type.dtype, *slot.type.StaticShape()); }

  // Kernels hold their own constants.
  std::byte* AddressOf(int buffer) const {
    return buffer < 0 || plan_.buffers[buffer].kind == Kind::kFixed ? nullptr
                                                                    : card_.arena.get() + plan_.buffers[buffer].offset;
  }

  absl::Status Enqueue(const Plan::Step& step) const {
    std::vector<std::byte*> inputs, outputs;
    for (const Plan::Slot& slot : step.inputs) inputs.push_back(AddressOf(slot.buffer));
    for (const Plan::Slot& slot : step.outputs) outputs.push_back(AddressOf(slot.buffer));
    return At(step.origin->Describe(),
              step.kernel.run({inputs, outputs, reinterpret_cast<float*>(AddressOf(step.scratch)), *no_threads_}));
  }

  absl::Status EnqueueAll() const {
    for (const Plan::Step& step : plan_.steps) GF_RETURN_IF_ERROR(Enqueue(step));
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      const Plan::Slot& slot = plan_.outputs[i];
      if (slot.stored == slot.type.dtype) continue;
      const gpu::Strided tensors[] = {{*ElementOf(slot.type.dtype), {1}}, {*ElementOf(slot.stored), {1}}};
      GF_ASSIGN_OR_RETURN(const gpu::Walk walk,
                          gpu::Walk::Over(std::array{Product(*slot.type.StaticShape())}, tensors));
      GF_RETURN_IF_ERROR(gpu::Map(card_.device, gpu::MapOp::kCopy, walk, card_.arena.get() + output_offsets_[i],
                                  std::array<const void*, 1>{AddressOf(slot.buffer)}, card_.stream()));
    }
    return absl::OkStatus();
  }

  absl::Status Capture() {
    GF_RETURN_IF_ERROR(Check(cudaStreamBeginCapture(card_.stream(), cudaStreamCaptureModeThreadLocal)));
    absl::Status status = EnqueueAll();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    status.Update(Check(cudaStreamEndCapture(card_.stream(), &graph)));
    if (status.ok()) status = Check(cudaGraphInstantiate(&executable, graph));
    if (graph != nullptr) status.Update(Check(cudaGraphDestroy(graph)));
    graph_.reset(executable);
    captured_in_ = status.ok() ? card_.arena.get() : nullptr;
    return status;
  }

  // Its elements are there once the stream is done.
  absl::StatusOr<Tensor> FetchOutput(size_t i, std::span<const Tensor> inputs) {
    const Plan::Slot& slot = plan_.outputs[i];
    const Plan::Buffer& buffer = plan_.buffers[slot.buffer];
    const Ints shape = *slot.type.StaticShape();
    if (buffer.kind != Kind::kOutput)
      return (buffer.kind == Kind::kFixed ? buffer.data : inputs[slot.buffer]).Reshaped(shape);
    GF_ASSIGN_OR_RETURN(const std::shared_ptr<Storage> storage, card_.results.Take(BytesOf(slot)));
    GF_RETURN_IF_ERROR(Check(cudaMemcpyAsync(storage->data(), card_.arena.get() + output_offsets_[i], storage->size(),
                                             cudaMemcpyDeviceToHost, card_.stream())));
    return Tensor::Within(storage, 0, slot.type.dtype, shape);
  }

  // Runs the steps again, one at a time.
  absl::Status FindStray() const {
    absl::Status stray = Invalid("an index is outside its table");
    for (const Plan::Step& step : plan_.steps) {
      GF_RETURN_IF_ERROR(Enqueue(step));
      GF_RETURN_IF_ERROR(Check(cudaStreamSynchronize(card_.stream())));
      if (std::exchange(*card_.stray(), 0) != 0) return At(step.origin->Describe(), stray);
    }
    return stray;
  }

  Plan plan_;
  Card& card_;
  std::vector<size_t> output_offsets_;  // Of each output in its own dtype.
  std::unique_ptr<kernels::ThreadPool> no_threads_ = kernels::MakeThreadPool(1);
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> graph_{nullptr, cudaGraphExecDestroy};
  const std::byte* captured_in_ = nullptr;  // The arena that the graph points into.
};

}  // namespace

std::unique_ptr<BoundPlan> MakeGraphPlan(Plan plan, Card& card) {
  return std::make_unique<GraphPlan>(std::move(plan), card);
}

}  // namespace graphfuse::cuda
