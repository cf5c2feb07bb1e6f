#include "graphfuse/kernels/thread_pool.h"

#include <pthreadpool.h>
#include <sched.h>

#include <algorithm>
#include <thread>

namespace graphfuse::kernels {
namespace {

// pthreadpool's own default counts the machine's CPUs, and its threads spin, so too many are very slow in a container.
int UsableCpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

class Pthreadpool final : public ThreadPool {
 public:
  explicit Pthreadpool(int threads)
      : pool_(threads > 1 ? pthreadpool_create(threads) : nullptr, &pthreadpool_destroy) {}

  int threads() const override { return static_cast<int>(pthreadpool_get_threads_count(pool_.get())); }

  void ParallelFor(int64_t tasks, absl::FunctionRef<void(int64_t)> task) override {
    const auto call = [](void* context, size_t index) {
      (*static_cast<decltype(task)*>(context))(static_cast<int64_t>(index));
    };
    pthreadpool_parallelize_1d(pool_.get(), call, &task, tasks, /*flags=*/0);
  }

 private:
  std::unique_ptr<pthreadpool, decltype(&pthreadpool_destroy)> pool_;  // Null runs on the calling thread.
};

}  // namespace

std::unique_ptr<ThreadPool> MakeThreadPool(int threads) {
  return std::make_unique<Pthreadpool>(threads > 0 ? threads : UsableCpus());
}

}  // namespace graphfuse::kernels
