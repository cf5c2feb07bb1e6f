// Kernels over each element of float32 tensors. The output may be an input that has its layout, and otherwise overlaps
// none.
#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "graphfuse/kernels/cpu/loop_nest.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

enum class UnaryOp : uint8_t {
  kRelu,
  kGelu,  // The form with erf.
  kGeluTanh,
  kSilu,
  kSigmoid,
  kTanh,
  kExp,
  kErf,
  kHardSwish,
  kSqrt,
  kReciprocal,
  kAbs,
  kClip,         // min(max(x, alpha), beta)
  kLeakyRelu,    // x * alpha where x < 0
  kHardSigmoid,  // x * alpha + beta, clipped to [0, 1]
  kAffine,       // x * alpha + beta, rounded after each step
};

struct UnaryFunction {
  UnaryOp op;
  float alpha = 0;
  float beta = 0;
};

// y = function(x), within a few ulps. NaN gives NaN. So does -inf in the gelus, silu and hard swish, which are x times
// a gate.
void Unary(const UnaryFunction& function, int64_t size, const float* x, float* y, ThreadPool& pool);
inline void Unary(UnaryOp op, int64_t size, const float* x, float* y, ThreadPool& pool) {
  Unary(UnaryFunction{op}, size, x, y, pool);
}

// y = x * scale + bias, rounded after each step.
inline void Affine(float scale, float bias, int64_t size, const float* x, float* y, ThreadPool& pool) {
  Unary({UnaryOp::kAffine, scale, bias}, size, x, y, pool);
}

// kMax and kMin give NaN if either operand is NaN. kPrelu is a * b where a < 0, and else a.
enum class BinaryOp : uint8_t { kAdd, kSub, kMul, kDiv, kMax, kMin, kPrelu };

// Several ops in one pass over memory, with broadcasting. Each result is rounded as if its op ran alone.
class ElementwiseChain {
 public:
  static constexpr int kMaxInputs = LoopNest::kMaxOperands - 1, kMaxLinks = 12;

  // The operands number the inputs first, and then the results of the earlier links.
  struct Link {
    std::variant<UnaryFunction, BinaryOp> op;
    int a = 0;
    int b = 0;  // Of a BinaryOp.
  };

  // The last link's result is y, which has `dims`. It and each input have a stride in elements for each of those; in an
  // input, 0 broadcasts. It is fastest if the last strides are 1 or 0.
  ElementwiseChain(std::span<const int64_t> dims, std::span<const int64_t> y_strides,
                   std::span<const std::span<const int64_t>> input_strides, std::vector<Link> links);

  void Run(std::span<const float* const> inputs, float* y, ThreadPool& pool) const;

 private:
  void RunPiece(const LoopNest::Block& piece, std::span<const float* const> inputs, float* y) const;

  LoopNest loops_;  // y is its first operand.
  std::vector<Link> links_;
  std::vector<int> buffer_of_link_;
  int64_t cost_ = 0;
};

// y = a op b, with broadcasting.
class Binary {
 public:
  // y is dense with `dims`. Each operand has a stride in elements for each of those dims; 0 broadcasts it.
  Binary(BinaryOp op, std::span<const int64_t> dims, std::span<const int64_t> a_strides,
         std::span<const int64_t> b_strides);

  void Run(const float* a, const float* b, float* y, ThreadPool& pool) const;

 private:
  ElementwiseChain chain_;
};

}  // namespace graphfuse::kernels
