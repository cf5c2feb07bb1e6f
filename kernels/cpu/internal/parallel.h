// How work is cut up and shared among threads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/rounding.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// The indices [begin, end).
struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

// Pieces of scratch start at multiples of this many floats.
constexpr int64_t kCacheLine = 16;

// Number `part` of `parts` nearly equal pieces of `whole`, cut at multiples of `unit` from its start. May be empty.
inline Range Piece(Range whole, int64_t part, int64_t parts, int64_t unit = 1) {
  const int64_t units = CeilDiv(whole.size(), unit);
  const auto cut = [&](int64_t i) { return std::min(whole.end, whole.begin + units * i / parts * unit); };
  return {cut(part), cut(part + 1)};
}

// Cuts a range of the elements of a matrix with `width` columns at the ends of its rows: visit(row, columns).
template <typename Visit>
void ForEachRun(Range elements, int64_t width, const Visit& visit) {
  if (elements.size() == 0) return;
  for (int64_t row = elements.begin / width; row * width < elements.end; ++row) {
    visit(row, Range{std::max<int64_t>(elements.begin - row * width, 0), std::min(width, elements.end - row * width)});
  }
}

// Costs are rough, in units of the time it takes to copy one float within the cache.
constexpr int64_t kCopyCost = 1;
constexpr int64_t kExpCost = 4;

// How many threads are worth using for work of this cost: each must get about a microsecond of it.
inline int64_t TasksFor(int64_t cost, const ThreadPool& pool) {
  constexpr int64_t kLeastCost = int64_t{16} << 10;
  return std::clamp<int64_t>(cost / kLeastCost, 1, pool.threads());
}

// As ThreadPool::ParallelFor, but a lone task does not involve the pool.
inline void RunTasks(int64_t tasks, ThreadPool& pool, absl::FunctionRef<void(int64_t)> task) {
  if (tasks == 1) task(0);
  if (tasks > 1) pool.ParallelFor(tasks, task);
}

// Covers [0, items) with one range a thread, or with none if the items cost nothing. Equal consecutive shares mean that
// a thread mostly reads what it wrote itself in the kernel before.
inline void ForEachShare(int64_t items, int64_t item_cost, ThreadPool& pool,
                         absl::FunctionRef<void(Range, int64_t task)> visit) {
  if (item_cost == 0) return;
  const int64_t tasks = std::min(items, TasksFor(items * item_cost, pool));
  RunTasks(tasks, pool, [&](int64_t task) { visit(Piece({0, items}, task, tasks), task); });
}
inline void ForEachShare(int64_t items, int64_t item_cost, ThreadPool& pool, absl::FunctionRef<void(Range)> visit) {
  ForEachShare(items, item_cost, pool, [&](Range share, int64_t /*task*/) { visit(share); });
}

}  // namespace graphfuse::kernels
