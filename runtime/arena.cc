#include "graphfuse/runtime/arena.h"

#include <algorithm>

namespace graphfuse {

// First fit, which reuses the memory that was touched most recently.
size_t PlaceInArena(std::span<Plan::Buffer> buffers) {
  constexpr size_t kAlignment = 128;
  std::vector<Plan::Buffer*> waiting, live;  // The live ones are in order of offset.
  for (Plan::Buffer& buffer : buffers) {
    if (buffer.kind == Plan::Buffer::Kind::kArena && buffer.size > 0 && buffer.first_step >= 0)
      waiting.push_back(&buffer);
  }
  std::ranges::stable_sort(waiting, {}, &Plan::Buffer::first_step);
  size_t size = 0;
  for (Plan::Buffer* buffer : waiting) {
    std::erase_if(live, [&](const Plan::Buffer* other) { return other->last_step < buffer->first_step; });
    auto next = live.begin();
    for (; next != live.end() && buffer->offset + buffer->size > (*next)->offset; ++next) {
      buffer->offset = ((*next)->offset + (*next)->size + kAlignment - 1) / kAlignment * kAlignment;
    }
    live.insert(next, buffer);
    size = std::max(size, buffer->offset + buffer->size);
  }
  return size;
}

}  // namespace graphfuse
