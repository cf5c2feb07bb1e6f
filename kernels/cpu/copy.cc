#include "graphfuse/kernels/cpu/copy.h"

#include <algorithm>
#include <cstring>

#include "graphfuse/kernels/cpu/internal/copy_matrix.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

StridedCopy::StridedCopy(std::span<const int64_t> dims, std::span<const int64_t> strides, int64_t element_bytes)
    : StridedCopy(dims, strides, DenseStrides(dims), element_bytes) {}

StridedCopy::StridedCopy(std::span<const int64_t> dims, std::span<const int64_t> strides,
                         std::span<const int64_t> to_strides, int64_t element_bytes)
    : element_bytes_(element_bytes), loops_(dims, std::array{strides, to_strides}) {}

void StridedCopy::Run(const void* from, void* to, ThreadPool& pool) const {
  loops_.ForEachBlock(kCopyCost, pool, [&](const LoopNest::Block& block) {
    const LoopNest::Operand &source = block.operands[0], &target = block.operands[1];
    CopyMatrix({.rows = block.rows,
                .columns = block.columns,
                .element_bytes = element_bytes_,
                .from = static_cast<const std::byte*>(from) + source.offset * element_bytes_,
                .from_row_stride = source.row_stride * element_bytes_,
                .from_column_stride = source.column_stride * element_bytes_,
                .to = static_cast<std::byte*>(to) + target.offset * element_bytes_,
                .to_row_stride = target.row_stride * element_bytes_,
                .to_column_stride = target.column_stride * element_bytes_});
  });
}

std::optional<int64_t> GatherRows(const void* table, int64_t table_rows, int64_t row_bytes,
                                  std::span<const int64_t> ids, void* to, ThreadPool& pool) {
  const auto outside = std::find_if(ids.begin(), ids.end(), [&](int64_t id) { return id < 0 || id >= table_rows; });
  if (outside != ids.end()) return outside - ids.begin();
  ForEachShare(std::ssize(ids), CeilDiv(row_bytes, sizeof(float)) * kCopyCost, pool, [&](Range share) {
    for (int64_t i = share.begin; i < share.end; ++i) {
      std::memcpy(static_cast<std::byte*>(to) + i * row_bytes,
                  static_cast<const std::byte*>(table) + ids[i] * row_bytes, row_bytes);
    }
  });
  return std::nullopt;
}

}  // namespace graphfuse::kernels
