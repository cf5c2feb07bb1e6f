// The threads that kernels run on.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace graphfuse::kernels {

// An engine that has threads of its own implements this. Kernels call it only for work that is worth sharing, with at
// most threads() tasks, and never from inside a task. They run fastest if task i goes to the same core each time.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  // How many tasks can run at once, counting the calling thread. At least 1, and constant.
  virtual int threads() const = 0;
  // Calls `task` once for each index in [0, tasks), in any order and on any threads, and returns when all are done.
  virtual void ParallelFor(int64_t tasks, absl::FunctionRef<void(int64_t)> task) = 0;
};

// With `threads` <= 0 the pool has one for each CPU that the process's affinity and quota let it use. A pool of one
// starts no thread. Idle threads sleep after half a millisecond. A caller that finds the pool busy does its tasks
// itself.
std::unique_ptr<ThreadPool> MakeThreadPool(int threads = 0);

}  // namespace graphfuse::kernels
