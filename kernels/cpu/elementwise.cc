#include "graphfuse/kernels/cpu/elementwise.h"

#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/internal/serial.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/elementwise.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

template <Vector kFunction(Vector)>
void MapWith(int64_t size, const float* x, float* y) {
  Map(size, x, y, [](Vector v) GF_VECTOR_LAMBDA { return kFunction(v); });
}

void UnarySimd(UnaryOp op, int64_t size, const float* x, float* y) {
  switch (op) {
    case UnaryOp::kRelu: return MapWith<Relu>(size, x, y);
    case UnaryOp::kGelu: return MapWith<Gelu>(size, x, y);
    case UnaryOp::kGeluTanh: return MapWith<GeluTanh>(size, x, y);
    case UnaryOp::kSilu: return MapWith<Silu>(size, x, y);
    case UnaryOp::kSigmoid: return MapWith<Sigmoid>(size, x, y);
    case UnaryOp::kTanh: return MapWith<Tanh>(size, x, y);
    case UnaryOp::kExp: return MapWith<Exp>(size, x, y);
    case UnaryOp::kErf: return MapWith<Erf>(size, x, y);
  }
}

void AffineSimd(float scale, float bias, int64_t size, const float* x, float* y) {
  Map(size, x, y, [=](Vector v) GF_VECTOR_LAMBDA { return v * Splat(scale) + Splat(bias); });
}

template <BinaryOp kOp, typename T>
HWY_INLINE T Apply(T a, T b) {
  if constexpr (kOp == BinaryOp::kAdd) return a + b;
  if constexpr (kOp == BinaryOp::kSub) return a - b;
  if constexpr (kOp == BinaryOp::kMul) return a * b;
  if constexpr (kOp == BinaryOp::kDiv) return a / b;
}

// y[i] = a[i * a_step] op b[i * b_step].
template <BinaryOp kOp>
HWY_INLINE void BinaryRow(int64_t size, const float* a, int64_t a_step, const float* b, int64_t b_step, float* y) {
  if (a_step == 1 && b_step == 1) {
    ForEachVector(size, [&](int64_t i, int64_t n)
                            GF_VECTOR_LAMBDA { Write(Apply<kOp>(Read(a + i, n), Read(b + i, n)), y + i, n); });
  } else if (a_step == 1 && b_step == 0) {
    Map(size, a, y, [scalar = *b](Vector v) GF_VECTOR_LAMBDA { return Apply<kOp>(v, Splat(scalar)); });
  } else if (a_step == 0 && b_step == 1) {
    Map(size, b, y, [scalar = *a](Vector v) GF_VECTOR_LAMBDA { return Apply<kOp>(Splat(scalar), v); });
  } else {
    for (int64_t i = 0; i < size; ++i) y[i] = Apply<kOp>(a[i * a_step], b[i * b_step]);
  }
}

template <BinaryOp kOp>
void BinaryBlock(const LoopNest::Block& block, const float* a, const float* b, float* y) {
  const auto [in_a, in_b] = block.operands;
  for (int64_t i = 0; i < block.rows; ++i) {
    BinaryRow<kOp>(block.columns, a + in_a.offset + i * in_a.row_stride, in_a.column_stride,
                   b + in_b.offset + i * in_b.row_stride, in_b.column_stride, y + block.offset + i * block.columns);
  }
}

void BinarySimd(BinaryOp op, const LoopNest::Block& block, const float* a, const float* b, float* y) {
  switch (op) {
    case BinaryOp::kAdd: return BinaryBlock<BinaryOp::kAdd>(block, a, b, y);
    case BinaryOp::kSub: return BinaryBlock<BinaryOp::kSub>(block, a, b, y);
    case BinaryOp::kMul: return BinaryBlock<BinaryOp::kMul>(block, a, b, y);
    case BinaryOp::kDiv: return BinaryBlock<BinaryOp::kDiv>(block, a, b, y);
  }
}

void AddSimd(int64_t size, const float* x, float* y) { BinaryRow<BinaryOp::kAdd>(size, y, 1, x, 1, y); }

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(UnarySimd);
HWY_EXPORT(AffineSimd);
HWY_EXPORT(BinarySimd);
HWY_EXPORT(AddSimd);

void UnaryRow(UnaryOp op, int64_t size, const float* x, float* y) { HWY_DYNAMIC_DISPATCH(UnarySimd)(op, size, x, y); }

void AddRow(int64_t size, const float* x, float* y) { HWY_DYNAMIC_DISPATCH(AddSimd)(size, x, y); }

void Unary(UnaryOp op, int64_t size, const float* x, float* y, ThreadPool& pool) {
  ForEachShare(size, op == UnaryOp::kRelu ? kCopyCost : kExpCost, pool,
               [&](Range share) { UnaryRow(op, share.size(), x + share.begin, y + share.begin); });
}

void Affine(float scale, float bias, int64_t size, const float* x, float* y, ThreadPool& pool) {
  ForEachShare(size, kCopyCost, pool, [&](Range share) {
    HWY_DYNAMIC_DISPATCH(AffineSimd)(scale, bias, share.size(), x + share.begin, y + share.begin);
  });
}

Binary::Binary(BinaryOp op, std::span<const int64_t> dims, std::span<const int64_t> a_strides,
               std::span<const int64_t> b_strides)
    : op_(op), loops_(dims, a_strides, b_strides) {}

void Binary::Run(const float* a, const float* b, float* y, ThreadPool& pool) const {
  loops_.ForEachBlock(pool, [&](const LoopNest::Block& block) {
    HWY_DYNAMIC_DISPATCH(BinarySimd)(op_, block, a, b, y);
  });
}

}  // namespace graphfuse::kernels
#endif
