#include "graphfuse/kernels/cpu/loop_nest.h"

#include <algorithm>

#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

LoopNest::LoopNest(std::span<const int64_t> dims, std::span<const int64_t> a_strides,
                   std::span<const int64_t> b_strides) {
  const auto continues = [](const Loop& inner, const Loop& outer) {
    return outer.strides == std::array{inner.strides[0] * inner.size, inner.strides[1] * inner.size};
  };
  for (size_t axis = dims.size(); axis-- > 0;) {
    const Loop loop{dims[axis], {a_strides[axis], b_strides[axis]}};
    size_ *= loop.size;
    if (!loops_.empty() && continues(loops_.back(), loop)) {
      loops_.back().size *= loop.size;
    } else if (loop.size != 1) {
      loops_.push_back(loop);
    }
  }
  if (loops_.size() < 2) loops_.resize(2, Loop{1, {0, 0}});
}

LoopNest::Block LoopNest::BlockAt(int64_t begin, int64_t end) const {
  const Loop &inner = loops_[0], &outer = loops_[1];
  Block block{.offset = begin, .rows = 1, .columns = std::min(end - begin, inner.size - begin % inner.size)};
  if (block.columns == inner.size) {
    block.rows = std::min((end - begin) / inner.size, outer.size - begin / inner.size % outer.size);
  }
  for (size_t i = 0; i < block.operands.size(); ++i) {
    block.operands[i] = {.offset = 0, .row_stride = outer.strides[i], .column_stride = inner.strides[i]};
    for (int64_t index = begin; const Loop& loop : loops_) {
      block.operands[i].offset += index % loop.size * loop.strides[i];
      index /= loop.size;
    }
  }
  return block;
}

void LoopNest::ForEachBlock(ThreadPool& pool, absl::FunctionRef<void(const Block&)> visit) const {
  ForEachShare(size_, kCopyCost, pool, [&](Range share) {
    while (share.size() > 0) {
      const Block block = BlockAt(share.begin, share.end);
      visit(block);
      share.begin += block.rows * block.columns;
    }
  });
}

}  // namespace graphfuse::kernels
