// Runs a graph.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graphfuse/compat/registry.h"
#include "graphfuse/kernels/thread_pool.h"
#include "graphfuse/runtime/profile.h"

namespace graphfuse {

enum class Device : uint8_t { kCpu, kCuda };
// How a CUDA device stores and multiplies a model's f32 tensors. Inputs and outputs keep their dtypes.
enum class Precision : uint8_t { kF32, kTf32, kF16, kBF16 };

struct ExecutorOptions {
  int threads = 0;          // 0 means one for each CPU that the process may use.
  bool use_kernels = true;  // If false, the plain evaluator runs every op.
  Device device = Device::kCpu;
  Precision precision = Precision::kF32;
  std::shared_ptr<kernels::ThreadPool> pool;  // If set, it takes the place of `threads`. Executors may share one.
  std::shared_ptr<Profile> profile;           // If set, each kernel on the CPU adds its time to it.
};

class Executor {
 public:
  // The graph and the registry must outlive the executor, unchanged. Unimplemented, with the ops' names, if the graph
  // has ops that cannot be run.
  static absl::StatusOr<std::unique_ptr<Executor>> Create(const Graph& graph, const OpRegistry& registry,
                                                          const ExecutorOptions& options = {});
  virtual ~Executor() = default;

  // One tensor for each input, in order; one that holds nothing stands for the input's default. The first run with
  // new shapes compiles Plans for them. On the CPU, calls from several threads run side by side, unless the
  // graph has a persistent variable. Otherwise they take turns.
  virtual absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs) = 0;
  virtual int threads() const = 0;
  // How long the card has worked for all runs so far, copies from and to the host aside. Nothing on the CPU.
  virtual std::optional<double> device_milliseconds() const = 0;
};

}  // namespace graphfuse
