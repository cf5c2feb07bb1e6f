#include "graphfuse/kernels/cpu/internal/element_ops.h"

#include <bit>
#include <utility>

#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/element_ops.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

void UnarySimd(const UnaryFunction& function, int64_t rows, int64_t columns, Rows x, MutableRows y) {
  const auto map = [&](const auto& of) GF_VECTOR_LAMBDA {
    for (int64_t i = 0; i < rows; ++i) Map(columns, x.row(i), y.row(i), of);
  };
  const float alpha = function.alpha, beta = function.beta;
  switch (function.op) {
    case UnaryOp::kRelu: return map([](Vector v) GF_VECTOR_LAMBDA { return Relu(v); });
    case UnaryOp::kGelu: return map([](Vector v) GF_VECTOR_LAMBDA { return Gelu(v); });
    case UnaryOp::kGeluTanh: return map([](Vector v) GF_VECTOR_LAMBDA { return GeluTanh(v); });
    case UnaryOp::kSilu: return map([](Vector v) GF_VECTOR_LAMBDA { return Silu(v); });
    case UnaryOp::kSigmoid: return map([](Vector v) GF_VECTOR_LAMBDA { return Sigmoid(v); });
    case UnaryOp::kTanh: return map([](Vector v) GF_VECTOR_LAMBDA { return Tanh(v); });
    case UnaryOp::kExp: return map([](Vector v) GF_VECTOR_LAMBDA { return Exp(v); });
    case UnaryOp::kErf: return map([](Vector v) GF_VECTOR_LAMBDA { return Erf(v); });
    case UnaryOp::kHardSwish: return map([](Vector v) GF_VECTOR_LAMBDA { return HardSwish(v); });
    case UnaryOp::kSqrt: return map([](Vector v) GF_VECTOR_LAMBDA { return hn::Sqrt(v); });
    case UnaryOp::kReciprocal: return map([](Vector v) GF_VECTOR_LAMBDA { return Splat(1) / v; });
    case UnaryOp::kAbs: return map([](Vector v) GF_VECTOR_LAMBDA { return hn::Abs(v); });
    case UnaryOp::kClip: return map([=](Vector v) GF_VECTOR_LAMBDA { return Clip(v, alpha, beta); });
    case UnaryOp::kLeakyRelu: return map([=](Vector v) GF_VECTOR_LAMBDA { return LeakyRelu(v, Splat(alpha)); });
    case UnaryOp::kHardSigmoid: return map([=](Vector v) GF_VECTOR_LAMBDA { return HardSigmoid(v, alpha, beta); });
    case UnaryOp::kAffine: return map([=](Vector v) GF_VECTOR_LAMBDA { return v * Splat(alpha) + Splat(beta); });
  }
}

template <typename Op>
HWY_INLINE void Combine(int64_t rows, int64_t columns, Grid a, Grid b, MutableRows y, const Op& op) {
  for (int64_t i = 0; i < rows; ++i) {
    const float *left = a.data + i * a.row_stride, *right = b.data + i * b.row_stride;
    float* to = y.row(i);
    if (a.column_stride == 1 && b.column_stride == 1) {
      ForEachVector(columns, [&](int64_t j, int64_t n)
                                 GF_VECTOR_LAMBDA { Write(op(Read(left + j, n), Read(right + j, n)), to + j, n); });
    } else if (a.column_stride == 1 && b.column_stride == 0) {
      Map(columns, left, to, [&, scalar = *right](Vector v) GF_VECTOR_LAMBDA { return op(v, Splat(scalar)); });
    } else if (a.column_stride == 0 && b.column_stride == 1) {
      Map(columns, right, to, [&, scalar = *left](Vector v) GF_VECTOR_LAMBDA { return op(Splat(scalar), v); });
    } else {
      for (int64_t j = 0; j < columns; ++j) {
        to[j] = hn::GetLane(op(Splat(left[j * a.column_stride]), Splat(right[j * b.column_stride])));
      }
    }
  }
}

void BinarySimd(BinaryOp op, int64_t rows, int64_t columns, const Grid& a, const Grid& b, MutableRows y) {
  const auto combine = [&](const auto& of) GF_VECTOR_LAMBDA { Combine(rows, columns, a, b, y, of); };
  switch (op) {
    case BinaryOp::kAdd: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return u + v; });
    case BinaryOp::kSub: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return u - v; });
    case BinaryOp::kMul: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return u * v; });
    case BinaryOp::kDiv: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return u / v; });
    case BinaryOp::kMax: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return Larger(u, v); });
    case BinaryOp::kMin: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return Smaller(u, v); });
    case BinaryOp::kPrelu: return combine([](Vector u, Vector v) GF_VECTOR_LAMBDA { return LeakyRelu(u, v); });
  }
}

// As integers, the sizes of floats keep their order, and NaN comes last.
float LargestSizeSimd(Rows x, int64_t rows, int64_t columns) {
  const hn::RebindToSigned<Tag> bits;
  auto largest = hn::Zero(bits);
  for (int64_t i = 0; i < rows; ++i) {
    ForEachVector(columns, [&](int64_t j, int64_t n) GF_VECTOR_LAMBDA {
      largest = hn::Max(largest, hn::BitCast(bits, hn::Abs(Read(x.row(i) + j, n))));
    });
  }
  return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(bits, largest)));
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(UnarySimd);
HWY_EXPORT(BinarySimd);
HWY_EXPORT(LargestSizeSimd);

Rows AsRows(const Grid& grid, int64_t rows, int64_t columns, MutableRows room) {
  if (grid.column_stride == 1 || columns == 1) return {grid.data, grid.row_stride};
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) room.row(i)[j] = grid.data[i * grid.row_stride + j * grid.column_stride];
  }
  return room;
}

void UnaryRows(const UnaryFunction& function, int64_t rows, int64_t columns, Rows x, MutableRows y) {
  if (x.stride == columns && y.stride == columns) columns *= std::exchange(rows, 1);
  HWY_DYNAMIC_DISPATCH(UnarySimd)(function, rows, columns, x, y);
}

void BinaryRows(BinaryOp op, int64_t rows, int64_t columns, Grid a, Grid b, MutableRows y) {
  const auto runs_on = [&](const Grid& grid) { return grid.row_stride == columns * grid.column_stride; };
  if (runs_on(a) && runs_on(b) && y.stride == columns) columns *= std::exchange(rows, 1);
  HWY_DYNAMIC_DISPATCH(BinarySimd)(op, rows, columns, a, b, y);
}

float LargestSize(Rows x, int64_t rows, int64_t columns) {
  return HWY_DYNAMIC_DISPATCH(LargestSizeSimd)(x, rows, columns);
}

void FinishRows(const Epilogue& epilogue, int64_t rows, int64_t columns, MutableRows y) {
  const auto apply = [&](BinaryOp op, Rows operand) {
    if (operand.data != nullptr)
      BinaryRows(op, rows, columns, {y.data, y.stride, 1}, {operand.data, operand.stride, 1}, y);
  };
  apply(BinaryOp::kAdd, {epilogue.bias});
  apply(BinaryOp::kAdd, epilogue.addend);
  if (epilogue.activation) UnaryRows(*epilogue.activation, rows, columns, y, y);
  apply(BinaryOp::kMul, {epilogue.gain});
  apply(BinaryOp::kAdd, {epilogue.shift});
  apply(BinaryOp::kAdd, epilogue.residual);
}

}  // namespace graphfuse::kernels
#endif
