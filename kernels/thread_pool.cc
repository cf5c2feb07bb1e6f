#include "graphfuse/kernels/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace graphfuse::kernels {
namespace {

// The CPUs' worth of time that a control group allows, rounded up, or `cpus` if that is less or there is no limit.
int WithinQuota(int cpus, int64_t quota, int64_t period) {
  return quota > 0 && period > 0 ? static_cast<int>(std::min<int64_t>(cpus, (quota + period - 1) / period)) : cpus;
}

// Threads that spin would use up a container's quota, and then all of them would be stopped.
int UsableCpus() {
  int cpus = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof(set), &set) == 0) cpus = CPU_COUNT(&set);
  int64_t quota = 0, period = 0;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  cpus = WithinQuota(cpus, quota, period);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      if (std::ifstream("/sys/fs/cgroup" / group / "cpu.max") >> quota >> period)
        cpus = WithinQuota(cpus, quota, period);
      if (!group.has_relative_path()) break;
    }
  }
#endif
  return cpus;
}

// Spins until `done`, for longer than the gap between two kernels. False if it gave up.
template <typename Done>
bool SpinUntil(const Done& done) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kPatience = std::chrono::microseconds(500);
  for (Clock::time_point since;;) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    if (since == Clock::time_point()) since = Clock::now();
    if (Clock::now() - since > kPatience) return false;
  }
}

// The tasks first, first + step, ... below end.
struct Share {
  void Run() const {
    for (int64_t i = first; i < end; i += step) (*task)(i);
  }

  const absl::FunctionRef<void(int64_t)>* task;
  int64_t first, step, end;
};

// One thread, and the cache line through which it gets its work.
class alignas(128) Worker {
 public:
  Worker() : thread_([this] { Serve(); }) {}
  ~Worker() {
    Signal(kStopping);
    thread_.join();
  }

  void Post(const Share& share) {
    share_ = share;
    Signal(kPosted);
  }

  // A share that the thread has not begun is done here instead, so a sleeping or displaced thread holds nobody up.
  void Finish() {
    if (state_.load(std::memory_order_relaxed) == kPosted && Change(kPosted, kIdle)) return share_.Run();
    while (!SpinUntil([&] { return state_.load(std::memory_order_acquire) != kRunning; })) std::this_thread::yield();
  }

 private:
  enum State : int { kIdle, kAsleep, kRunning, kPosted, kStopping };

  bool Change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void Signal(State state) {
    if (state_.exchange(state) == kAsleep) state_.notify_one();
  }

  void Serve() {
    while (state_.load(std::memory_order_relaxed) != kStopping) {
      if (!SpinUntil([&] { return state_.load(std::memory_order_relaxed) >= kPosted; })) {
        if (Change(kIdle, kAsleep)) state_.wait(kAsleep);
      } else if (Change(kPosted, kRunning)) {
        share_.Run();
        state_.store(kIdle, std::memory_order_release);
      }
    }
  }

  std::atomic<State> state_ = kIdle;
  Share share_{};
  std::thread thread_;
};

class SpinningPool final : public ThreadPool {
 public:
  explicit SpinningPool(int threads) : workers_(threads - 1) {}

  int threads() const override { return static_cast<int>(workers_.size()) + 1; }

  void ParallelFor(int64_t tasks, absl::FunctionRef<void(int64_t)> task) override {
    const std::unique_lock lock(in_use_, std::try_to_lock);
    const int64_t shares = lock ? std::clamp<int64_t>(tasks, 1, threads()) : 1;
    for (int64_t i = 1; i < shares; ++i) workers_[i - 1].Post({&task, i, shares, tasks});
    Share{&task, 0, shares, tasks}.Run();
    for (int64_t i = 1; i < shares; ++i) workers_[i - 1].Finish();
  }

 private:
  std::vector<Worker> workers_;
  std::mutex in_use_;
};

}  // namespace

std::unique_ptr<ThreadPool> MakeThreadPool(int threads) {
  return std::make_unique<SpinningPool>(threads > 0 ? threads : UsableCpus());
}

}  // namespace graphfuse::kernels
