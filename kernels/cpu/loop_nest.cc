#include "graphfuse/kernels/cpu/loop_nest.h"

#include <algorithm>

#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

std::vector<int64_t> DenseStrides(std::span<const int64_t> dims) {
  std::vector<int64_t> strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

LoopNest::LoopNest(std::span<const int64_t> dims, std::span<const std::span<const int64_t>> strides)
    : operands_(strides.size()) {
  const auto continues = [](const Loop& inner, const Loop& outer) {
    return std::ranges::equal(inner.strides, outer.strides, [&](int64_t a, int64_t b) { return a * inner.size == b; });
  };
  for (size_t axis = dims.size(); axis-- > 0;) {
    Loop loop{dims[axis], {}};
    for (size_t i = 0; i < operands_; ++i) loop.strides[i] = strides[i][axis];
    size_ *= loop.size;
    if (!loops_.empty() && continues(loops_.back(), loop)) {
      loops_.back().size *= loop.size;
    } else if (loop.size != 1) {
      loops_.push_back(loop);
    }
  }
  if (loops_.size() < 2) loops_.resize(2, Loop{1, {}});
}

LoopNest::Block LoopNest::BlockAt(int64_t begin, int64_t end) const {
  const Loop &inner = loops_[0], &outer = loops_[1];
  Block block{.rows = 1, .columns = std::min(end - begin, inner.size - begin % inner.size)};
  if (block.columns == inner.size) {
    block.rows = std::min((end - begin) / inner.size, outer.size - begin / inner.size % outer.size);
  }
  for (size_t i = 0; i < operands_; ++i) block.operands[i] = {0, outer.strides[i], inner.strides[i]};
  for (int64_t index = begin; const Loop& loop : loops_) {
    for (size_t i = 0; i < operands_; ++i) block.operands[i].offset += index % loop.size * loop.strides[i];
    index /= loop.size;
  }
  return block;
}

void LoopNest::ForEachBlock(int64_t element_cost, ThreadPool& pool, absl::FunctionRef<void(const Block&)> visit) const {
  ForEachShare(size_, element_cost, pool, [&](Range share) {
    while (share.size() > 0) {
      Block block = BlockAt(share.begin, share.end);
      const int64_t size = block.rows * block.columns;
      // Whole blocks follow one another along the third loop, without the divisions of BlockAt.
      const bool whole = loops_.size() > 2 && size == loops_[0].size * loops_[1].size;
      const int64_t count =
          whole ? std::min(share.size() / size, loops_[2].size - share.begin / size % loops_[2].size) : 1;
      visit(block);
      for (int64_t step = 1; step < count; ++step) {
        for (size_t i = 0; i < operands_; ++i) block.operands[i].offset += loops_[2].strides[i];
        visit(block);
      }
      share.begin += count * size;
    }
  });
}

}  // namespace graphfuse::kernels
