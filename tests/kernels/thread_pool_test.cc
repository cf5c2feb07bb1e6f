#include "graphfuse/kernels/thread_pool.h"

#include <sched.h>

#include <ctime>
#include <latch>
#include <thread>

#include "graphfuse/kernels/cpu/gemm.h"
#include "harness.h"

namespace graphfuse::kernels {
namespace {

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 3}) {
    const std::unique_ptr<ThreadPool> pool = MakeThreadPool(threads);
    EXPECT_EQ(pool->threads(), threads);
    for (const int64_t tasks : {0, 1, 2, 101}) {
      Ints calls(tasks);
      pool->ParallelFor(tasks, [&](int64_t task) { ++calls[task]; });
      EXPECT_EQ(calls, Ints(tasks, 1));
    }
  }
}

TEST(ThreadPoolTest, SleepsWhenIdleAndWakesAgain) {
  const std::unique_ptr<ThreadPool> pool = MakeThreadPool(3);
  // Each task waits for the others, so all three threads must come.
  const auto meet = [&] {
    std::latch all(3);
    pool->ParallelFor(3, [&](int64_t) { all.arrive_and_wait(); });
  };
  meet();
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 10);
  meet();
}

TEST(ThreadPoolTest, ServesSeveralCallers) {
  const std::unique_ptr<ThreadPool> pool = MakeThreadPool(3);
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      Ints calls(5);
      for (int i = 0; i < 2000; ++i) pool->ParallelFor(5, [&](int64_t task) { ++calls[task]; });
      EXPECT_EQ(calls, Ints(5, 2000));
    });
  }
}

#ifdef __linux__
TEST(ThreadPoolTest, FollowsTheAffinity) {
  cpu_set_t all, one;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  EXPECT_LE(MakeThreadPool()->threads(), CPU_COUNT(&all));  // A quota may allow fewer.
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(MakeThreadPool()->threads(), 1);
  ASSERT_EQ(sched_setaffinity(0, sizeof(all), &all), 0);
}
#endif

struct CountingPool final : ThreadPool {
  int threads() const override { return 3; }
  void ParallelFor(int64_t tasks, absl::FunctionRef<void(int64_t)> task) override {
    for (int64_t i = 0; i < tasks; ++i, ++tasks_run) task(i);
  }

  int tasks_run = 0;
};

// The number of tasks that three kernels hand to a pool for square matrices of this size.
int TasksAtSize(int64_t n) {
  CountingPool pool;
  const Floats x = RandomFloats(n * n);
  Floats y(n * n);
  const PackedWeights weights(x.data(), n, n, /*transposed=*/false, pool);
  Fc(weights, {.rows = n, .x = x.data(), .y = y.data()}, pool);
  Softmax(n, n, x.data(), y.data(), pool);
  return pool.tasks_run;
}

TEST(ThreadPoolTest, IsUsedOnlyForLargeWork) {
  EXPECT_EQ(TasksAtSize(32), 0);
  EXPECT_EQ(TasksAtSize(256), 3 * 3);
}

}  // namespace
}  // namespace graphfuse::kernels
