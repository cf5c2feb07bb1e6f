#include "graphfuse/kernels/cpu/packed_weights.h"

#include <sys/mman.h>

#include <algorithm>

#include "graphfuse/kernels/cpu/internal/panel.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

PackedWeights::Buffer PackedWeights::Allocate(int64_t floats) {
  constexpr size_t kCacheLine = 64, kHugePage = size_t{2} << 20;
  const size_t bytes = floats * sizeof(float);
  const std::align_val_t alignment{bytes >= kHugePage ? kHugePage : kCacheLine};
  Buffer buffer(static_cast<float*>(::operator new(bytes, alignment)), Free{alignment});
#ifdef MADV_HUGEPAGE
  // Only advice, so a refusal does not matter. Rounding up instead could nearly double the memory.
  if (bytes >= kHugePage) madvise(buffer.get(), bytes - bytes % kHugePage, MADV_HUGEPAGE);
#endif
  return buffer;
}

PackedWeights::PackedWeights(const void* matrix, int64_t depth, int64_t columns, bool transposed, ThreadPool& pool)
    : depth_(depth), columns_(columns), panels_(Allocate(CeilDiv(columns, kPanelColumns) * kPanelColumns * depth)) {
  const RightOperand source{matrix, depth, columns, transposed};
  // The source is read roughly in its own order: by whole panels if it is transposed, else a few rows at a time.
  const int64_t step = transposed ? depth : 16;
  ForEachShare(CeilDiv(columns, kPanelColumns), depth * kPanelColumns * kCopyCost, pool, [&](Range panels) {
    for (int64_t k = 0; k < depth; k += step) {
      for (int64_t j = panels.begin * kPanelColumns; j < panels.end * kPanelColumns; j += kPanelColumns) {
        PackPanel(source, {k, std::min(depth, k + step)}, j, const_cast<float*>(Panel(k, j)));
      }
    }
  });
}

const float* PackedWeights::Panel(int64_t k, int64_t column) const {
  return panels_.get() + column * depth_ + k * kPanelColumns;
}

}  // namespace graphfuse::kernels
