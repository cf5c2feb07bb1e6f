// Kernels that move elements of any type. Nothing needs alignment, and the output overlaps no input.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "graphfuse/kernels/cpu/loop_nest.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// Makes a dense tensor of a strided view: a transpose, a slice or a broadcast.
class StridedCopy {
 public:
  // The output is dense with `dims`. The source has a stride in elements for each of them, which may be 0 or negative.
  StridedCopy(std::span<const int64_t> dims, std::span<const int64_t> strides, int64_t element_bytes);
  // The output has strides too, as a part of a concatenation does.
  StridedCopy(std::span<const int64_t> dims, std::span<const int64_t> strides, std::span<const int64_t> to_strides,
              int64_t element_bytes);

  // `from` points at the element whose indices are all 0.
  void Run(const void* from, void* to, ThreadPool& pool) const;

 private:
  int64_t element_bytes_;
  LoopNest loops_;
};

// Row i of `to` = row ids[i] of `table`. If an id is outside [0, table_rows), copies nothing and returns the position
// of the first such id.
[[nodiscard]] std::optional<int64_t> GatherRows(const void* table, int64_t table_rows, int64_t row_bytes,
                                                std::span<const int64_t> ids, void* to, ThreadPool& pool);

}  // namespace graphfuse::kernels
