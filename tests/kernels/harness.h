// What the kernel tests share: inputs, float64 references, and the run over every target and thread count.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graphfuse/kernels/cpu/epilogue.h"
#include "graphfuse/kernels/cpu/rowwise.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

using Floats = std::vector<float>;
using Ints = std::vector<int64_t>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
// The largest relative error of one rounding.
constexpr double kRounding = 0x1p-24;
// What "a few ulps" means for the unary functions.
constexpr double kUnaryUlps = 8;

Floats RandomFloats(int64_t size, float mean = 0, float spread = 1);

// A copy of some bytes that ends at an inaccessible page. Masked vector accesses escape the sanitizers, but not this.
class Fenced {
 public:
  // `slack` bytes are left before the page, to put the data off its alignment.
  explicit Fenced(std::span<const std::byte> bytes, size_t slack = 0);
  explicit Fenced(const Floats& floats, size_t slack = 0) : Fenced(std::as_bytes(std::span(floats)), slack) {}
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced();

  // Null if there are no bytes.
  void* data() const { return data_; }
  float* floats() const { return static_cast<float*>(data_); }

 private:
  void* mapping_;
  size_t mapped_bytes_;
  void* data_;
};

// Poisoned, and on a 64-byte boundary.
struct Scratch : Fenced {
  explicit Scratch(int64_t floats) : Fenced(Floats((floats + 15) / 16 * 16, kNan)) {}
};

// An exact value, and how far rounding may move a kernel's result from it. One that is not finite must be met exactly.
struct Expected {
  double value;
  double tolerance;
};

// Allows for the rounding of each slab's sum, of which the tests' shapes have three at most.
Expected Plus(Expected x, double term);
Expected ReferenceUnary(const UnaryFunction& function, double x);
inline Expected ReferenceUnary(UnaryOp op, double x) { return ReferenceUnary(UnaryFunction{op}, x); }

// An epilogue with every part, for a dense output.
class FullEpilogue {
 public:
  FullEpilogue(int64_t rows, int64_t columns, std::optional<UnaryFunction> activation);

  Epilogue epilogue() const;
  std::vector<Expected> Apply(std::vector<Expected> sums) const;

 private:
  int64_t columns_;
  std::optional<UnaryFunction> activation_;
  Fenced bias_, addend_, gain_, shift_, residual_;
};

// Normalises each row of `x`, whose own tolerances are carried through.
std::vector<Expected> ReferenceLayerNorm(const LayerNormParams& params, int64_t columns, std::vector<Expected> x);

// Calls `run` on every SIMD target of this machine with 1, 2 and 3 threads, and a poisoned output each time. The output
// must be as expected, and have the same bits for any number of threads.
void ExpectEverywhere(const std::vector<Expected>& expected, absl::FunctionRef<void(ThreadPool&, float* y)> run);

// The same, where the output of `model` on that target is expected exactly.
void ExpectSameEverywhere(int64_t size, absl::FunctionRef<void(ThreadPool&, float* y)> model,
                          absl::FunctionRef<void(ThreadPool&, float* y)> run);

// Calls `run` with the kernels set to each SIMD target of this machine.
void ForEachTarget(absl::FunctionRef<void()> run);

// Calls `run` with 1, 2 and 3 threads.
void ForEachPool(absl::FunctionRef<void(ThreadPool&)> run);

// The strided offset of each element of a tensor with `dims`, in order.
Ints Offsets(const Ints& dims, const Ints& strides);

}  // namespace graphfuse::kernels
