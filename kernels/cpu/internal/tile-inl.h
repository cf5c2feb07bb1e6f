// Sums that stay in registers until their epilogue has been applied. Included once for each target.
#if defined(GRAPHFUSE_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAPHFUSE_KERNELS_TILE_INL_H
#undef GRAPHFUSE_KERNELS_TILE_INL_H
#else
#define GRAPHFUSE_KERNELS_TILE_INL_H
#endif

#include "graphfuse/kernels/cpu/epilogue.h"
#include "graphfuse/kernels/cpu/internal/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {

// kRows by kVectors vectors, of which the first `rows` are wanted. The last vector of each row has only the lanes
// `last`.
template <int kRows, int kVectors, typename Lanes>
struct Tile {
  HWY_INLINE Tile(int64_t wanted_rows, Lanes last_lanes) : rows(wanted_rows), last(last_lanes) {
    Update([](Vector, int, int) GF_VECTOR_LAMBDA { return Splat(0); });
  }

  // sum = function(sum, row, vector), for each sum.
  template <typename Function>
  HWY_INLINE void Update(const Function& function) {
    GF_UNROLL for (int i = 0; i < kRows; ++i) {
      GF_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] = function(sums[i][j], i, j);
    }
  }

  HWY_INLINE Vector Part(const float* row, int j) const {
    return j + 1 < kVectors ? Read(row + j * kLanes) : last.Read(row + j * kLanes);
  }

  // sum = function(sum, its column's number), if there are numbers.
  template <typename Function>
  HWY_INLINE void ByColumn(const float* numbers, int64_t column, const Function& function) {
    if (numbers == nullptr) return;
    Vector parts[kVectors];
    GF_UNROLL for (int j = 0; j < kVectors; ++j) parts[j] = Part(numbers + column, j);
    Update([&](Vector sum, int, int j) GF_VECTOR_LAMBDA { return function(sum, parts[j]); });
  }

  HWY_INLINE void Add(const Rows& terms, int64_t row, int64_t column) {
    if (terms.data == nullptr) return;
    const float* from = terms.row(row) + column;
    GF_UNROLL for (int i = 0; i < kRows; ++i, from += i < rows ? terms.stride : 0) {
      GF_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] = sums[i][j] + Part(from, j);
    }
  }

  HWY_INLINE void Activate(const UnaryFunction& function) {
    const float alpha = function.alpha, beta = function.beta;
    if (function.op == UnaryOp::kRelu) {
      Update([](Vector sum, int, int) GF_VECTOR_LAMBDA { return Relu(sum); });
    } else if (function.op == UnaryOp::kHardSwish) {
      Update([](Vector sum, int, int) GF_VECTOR_LAMBDA { return HardSwish(sum); });
    } else if (function.op == UnaryOp::kClip) {
      Update([=](Vector sum, int, int) GF_VECTOR_LAMBDA { return Clip(sum, alpha, beta); });
    } else {
      Update([=](Vector sum, int, int) GF_VECTOR_LAMBDA { return LeakyRelu(sum, Splat(alpha)); });
    }
  }

  // Applies the first stage of an epilogue, and stores the tile at (row, column) of y.
  HWY_INLINE void Finish(const Epilogue& epilogue, int64_t row, int64_t column, MutableRows y) {
    const auto plus = [](Vector sum, Vector term) GF_VECTOR_LAMBDA { return sum + term; };
    ByColumn(epilogue.bias, column, plus);
    Add(epilogue.addend, row, column);
    if (epilogue.activation) Activate(*epilogue.activation);
    ByColumn(epilogue.gain, column, [](Vector sum, Vector gain) GF_VECTOR_LAMBDA { return sum * gain; });
    ByColumn(epilogue.shift, column, plus);
    Add(epilogue.residual, row, column);
    float* to = y.row(row) + column;
    GF_UNROLL for (int i = 0; i < kRows; ++i, to += y.stride) {
      if (i == rows) break;
      GF_UNROLL for (int j = 0; j + 1 < kVectors; ++j) Write(sums[i][j], to + j * kLanes);
      last.Write(sums[i][kVectors - 1], to + (kVectors - 1) * kLanes);
    }
  }

  Vector sums[kRows][kVectors];
  const int64_t rows;
  const Lanes last;
};

}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
