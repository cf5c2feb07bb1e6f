// Kernels over each element of float32 tensors. The output may be an input that has its layout, and otherwise overlaps
// none.
#pragma once

#include <cstdint>
#include <span>

#include "graphfuse/kernels/cpu/loop_nest.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// kGelu is the form with erf.
enum class UnaryOp : uint8_t { kRelu, kGelu, kGeluTanh, kSilu, kSigmoid, kTanh, kExp, kErf };

// y = op(x), within a few ulps. NaN gives NaN. So does -inf in both gelus and in silu, which are x times a gate.
void Unary(UnaryOp op, int64_t size, const float* x, float* y, ThreadPool& pool);

// y = x * scale + bias, rounded after each step.
void Affine(float scale, float bias, int64_t size, const float* x, float* y, ThreadPool& pool);

enum class BinaryOp : uint8_t { kAdd, kSub, kMul, kDiv };

// y = a op b, with broadcasting.
class Binary {
 public:
  // y is dense with `dims`. Each operand has a stride in elements for each of those dims; 0 broadcasts it.
  Binary(BinaryOp op, std::span<const int64_t> dims, std::span<const int64_t> a_strides,
         std::span<const int64_t> b_strides);

  void Run(const float* a, const float* b, float* y, ThreadPool& pool) const;

 private:
  BinaryOp op_;
  LoopNest loops_;
};

}  // namespace graphfuse::kernels
