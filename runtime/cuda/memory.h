// The memory that the CUDA back end keeps.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "graphfuse/ir/tensor.h"
#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::cuda {

namespace gpu = kernels::cuda;
using Memory = std::shared_ptr<std::byte>;

absl::StatusOr<Memory> AllocateOnCard(size_t size);
// Host memory that the card reads and writes directly.
absl::StatusOr<Memory> AllocatePinned(size_t size);

// Nothing for a dtype that no kernel takes.
std::optional<gpu::Element> ElementOf(DType dtype);
DType DTypeOf(gpu::Element element);

// Constants on the card. Plans share them, and each lives as long as a Plan uses it.
class ConstantCache {
 public:
  // Converted to `element`. Only a matrix can be `transposed`. It is complete on return.
  absl::StatusOr<Memory> Get(const gpu::Device& device, const Tensor& tensor, gpu::Element element, bool transposed,
                             cudaStream_t stream);

 private:
  std::map<std::tuple<const std::byte*, DType, Ints, gpu::Element, bool>, std::weak_ptr<std::byte>> entries_;
};

// Storage for results. A few pinned blocks are lent out again and again, since copies to them are several times faster.
class ResultPool {
 public:
  absl::StatusOr<std::shared_ptr<Storage>> Take(size_t size);

 private:
  struct Block {
    Memory memory;
    size_t size = 0;
  };
  std::array<Block, 8> blocks_;
};

}  // namespace graphfuse::cuda
