#include "graphfuse/runtime/cuda/memory.h"

#include <atomic>

#include "graphfuse/kernels/cuda/strided.h"

namespace graphfuse::cuda {
namespace {

// In the order of gpu::Element.
constexpr DType kDTypes[] = {DType::kF32, DType::kF16, DType::kBF16, DType::kBool, DType::kI32, DType::kI64};

absl::StatusOr<Memory> Upload(const Tensor& tensor, cudaStream_t stream) {
  GF_ASSIGN_OR_RETURN(Memory memory, AllocateOnCard(tensor.byte_size()));
  GF_RETURN_IF_ERROR(gpu::ToStatus(
      cudaMemcpyAsync(memory.get(), tensor.bytes(), tensor.byte_size(), cudaMemcpyHostToDevice, stream), "weights"));
  return memory;
}

}  // namespace

absl::StatusOr<Memory> AllocateOnCard(size_t size) {
  void* data = nullptr;
  GF_RETURN_IF_ERROR(
      gpu::ToStatus(cudaMalloc(&data, std::max<size_t>(size, 1)), fmt::format("{} bytes on the card", size)));
  return Memory(static_cast<std::byte*>(data), cudaFree);
}

absl::StatusOr<Memory> AllocatePinned(size_t size) {
  void* data = nullptr;
  GF_RETURN_IF_ERROR(
      gpu::ToStatus(cudaMallocHost(&data, std::max<size_t>(size, 1)), fmt::format("{} pinned bytes", size)));
  return Memory(static_cast<std::byte*>(data), cudaFreeHost);
}

std::optional<gpu::Element> ElementOf(DType dtype) {
  const DType* found = std::ranges::find(kDTypes, dtype);
  return found == std::end(kDTypes) ? std::nullopt : std::optional(static_cast<gpu::Element>(found - kDTypes));
}

DType DTypeOf(gpu::Element element) { return kDTypes[static_cast<int>(element)]; }

absl::StatusOr<Memory> ConstantCache::Get(const gpu::Device& device, const Tensor& tensor, gpu::Element element,
                                          bool transposed, cudaStream_t stream) {
  const auto key = std::tuple(tensor.bytes(), tensor.dtype(), tensor.shape(), element, transposed);
  if (const auto found = entries_.find(key); found != entries_.end()) {
    if (Memory memory = found->second.lock()) return memory;
  }
  GF_ASSIGN_OR_RETURN(const Memory raw, Upload(tensor, stream));
  Memory ready = raw;
  if (transposed || DTypeOf(element) != tensor.dtype()) {
    GF_ASSIGN_OR_RETURN(ready, AllocateOnCard(tensor.size() * gpu::SizeOf(element)));
    const int64_t rows = transposed ? tensor.shape()[0] : tensor.size(), columns = transposed ? tensor.shape()[1] : 1;
    const gpu::Strided tensors[] = {{element, {rows, 1}}, {*ElementOf(tensor.dtype()), {1, columns}}};
    GF_ASSIGN_OR_RETURN(const gpu::Walk walk, gpu::Walk::Over(std::array{columns, rows}, tensors));
    GF_RETURN_IF_ERROR(
        gpu::Map(device, gpu::MapOp::kCopy, walk, ready.get(), std::array<const void*, 1>{raw.get()}, stream));
  }
  GF_RETURN_IF_ERROR(gpu::ToStatus(cudaStreamSynchronize(stream), "weights"));
  tensor.storage()->Evict(tensor.bytes(), tensor.byte_size());
  // The source stays alive with the copy, so that no other tensor can take its address.
  const Memory kept(std::make_shared<std::pair<Tensor, Memory>>(tensor, ready), ready.get());
  std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
  entries_[key] = kept;
  return kept;
}

absl::StatusOr<std::shared_ptr<Storage>> ResultPool::Take(size_t size) {
  const auto is_free = [](const Block& block) { return block.memory.use_count() <= 1; };
  auto* block = std::ranges::find_if(blocks_, [&](const Block& each) { return is_free(each) && each.size > size; });
  if (block == blocks_.end()) block = std::ranges::find_if(blocks_, is_free);
  if (block == blocks_.end()) return Storage::Allocate(size);
  std::atomic_thread_fence(std::memory_order_acquire);  // The last user may have been another thread.
  if (block->size <= size) {
    const size_t roomy = size + size / 4 + 1;
    GF_ASSIGN_OR_RETURN(block->memory, AllocatePinned(roomy));
    block->size = roomy;
  }
  return Storage::Borrow(block->memory, size);
}

}  // namespace graphfuse::cuda
