#include "graphfuse/kernels/cpu/conditions.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {
namespace {

// The compiler vectorises a loop of so many turns, on arrays that it knows to be apart. These ops move more than they
// compute, so the baseline's vectors are wide enough.
constexpr int64_t kChunk = 32;

template <typename T>
std::array<T, kChunk> ChunkOf(const T* data, const LoopNest::Operand& operand, int64_t row, int64_t column,
                              int64_t count) {
  std::array<T, kChunk> chunk;
  const T* first = data + operand.offset + row * operand.row_stride + column * operand.column_stride;
  if (operand.column_stride == 1 && count == kChunk) {
    std::copy_n(first, kChunk, chunk.begin());
  } else {
    chunk.fill(*first);
    for (int64_t i = 1; operand.column_stride != 0 && i < count; ++i) chunk[i] = first[i * operand.column_stride];
  }
  return chunk;
}

template <typename Result, typename Function, typename... Operands>
void MapOperands(const LoopNest& loops, ThreadPool& pool, Result* y, Function function, const Operands*... operands) {
  loops.ForEachBlock(kExpCost, pool, [&](const LoopNest::Block& block) {
    for (int64_t row = 0; row < block.rows; ++row) {
      Result* const to = y + block.operands[0].offset + row * block.operands[0].row_stride;
      for (int64_t column = 0; column < block.columns; column += kChunk) {
        const int64_t count = std::min(kChunk, block.columns - column);
        std::array<Result, kChunk> results;
        const auto compute = [&](const auto&... chunks) {
          for (int64_t i = 0; i < kChunk; ++i) results[i] = function(chunks[i]...);
        };
        [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
          compute(ChunkOf(operands, block.operands[kIndex + 1], row, column, count)...);
        }(std::index_sequence_for<Operands...>());
        count == kChunk ? std::copy_n(results.begin(), kChunk, to + column)
                        : std::copy_n(results.begin(), count, to + column);
      }
    }
  });
}

}  // namespace

template <typename T>
void Compare(Relation relation, const LoopNest& loops, const T* a, const T* b, uint8_t* y, ThreadPool& pool) {
  switch (relation) {
    case Relation::kEqual: return MapOperands(loops, pool, y, std::equal_to(), a, b);
    case Relation::kNotEqual: return MapOperands(loops, pool, y, std::not_equal_to(), a, b);
    case Relation::kLess: return MapOperands(loops, pool, y, std::less(), a, b);
    case Relation::kLessOrEqual: return MapOperands(loops, pool, y, std::less_equal(), a, b);
  }
}
template void Compare(Relation, const LoopNest&, const float*, const float*, uint8_t*, ThreadPool&);
template void Compare(Relation, const LoopNest&, const int32_t*, const int32_t*, uint8_t*, ThreadPool&);
template void Compare(Relation, const LoopNest&, const int64_t*, const int64_t*, uint8_t*, ThreadPool&);

void Where(const LoopNest& loops, const uint8_t* condition, const float* a, const float* b, float* y,
           ThreadPool& pool) {
  MapOperands(
      loops, pool, y, [](uint8_t holds, float u, float v) { return holds != 0 ? u : v; }, condition, a, b);
}

template <typename T>
void CastToFloat(const LoopNest& loops, const T* x, float* y, ThreadPool& pool) {
  MapOperands(
      loops, pool, y, [](T v) { return static_cast<float>(v); }, x);
}
template void CastToFloat(const LoopNest&, const uint8_t*, float*, ThreadPool&);
template void CastToFloat(const LoopNest&, const int32_t*, float*, ThreadPool&);
template void CastToFloat(const LoopNest&, const int64_t*, float*, ThreadPool&);

}  // namespace graphfuse::kernels
