#include "graphfuse/kernels/cpu/internal/weight_memory.h"

#include <sys/mman.h>

#include <new>

#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {
namespace {

constexpr int64_t kHugePage = (int64_t{2} << 20) / sizeof(float);

std::shared_ptr<float> AllocateAligned(int64_t floats, int64_t unit) {
  const std::align_val_t alignment{unit * sizeof(float)};
  return {static_cast<float*>(::operator new(floats * sizeof(float), alignment)),
          [alignment](float* memory) { ::operator delete(memory, alignment); }};
}

// The rest of the huge pages that this thread last asked for. It does not keep them alive.
struct Remainder {
  std::weak_ptr<float> block;
  int64_t used = 0, size = 0;
};

}  // namespace

// A layer's weights seldom fill huge pages, so those of consecutive layers share them. The blocks double in size, which
// keeps a small model small.
std::shared_ptr<float> AllocateWeights(int64_t floats) {
  constexpr int64_t kLeastShared = 16 << 10, kLargestBlock = 16 * kHugePage;
  if (floats < kLeastShared) return AllocateAligned(floats, kCacheLine);
  thread_local Remainder rest;
  std::shared_ptr<float> block = rest.block.lock();
  if (block == nullptr || rest.used + floats > rest.size) {
    const int64_t size = RoundUp(std::max(floats, block ? std::min(2 * rest.size, kLargestBlock) : 0), kHugePage);
    block = AllocateAligned(size, kHugePage);
    rest = {block, 0, size};
#ifdef MADV_HUGEPAGE
    madvise(block.get(), size * sizeof(float), MADV_HUGEPAGE);  // Only advice, so a refusal does not matter.
#endif
  }
  float* const first = block.get() + rest.used;
  rest.used += RoundUp(floats, kCacheLine);
  return {block, first};
}

}  // namespace graphfuse::kernels
