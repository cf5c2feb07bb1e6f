#include "graphfuse/kernels/cpu/internal/copy_matrix.h"

#include <algorithm>
#include <cstring>

#include "graphfuse/kernels/cpu/internal/parallel.h"
#include "graphfuse/kernels/cpu/internal/prefetch.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/copy_matrix.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE const float* From(const MatrixCopy& copy, int64_t i, int64_t j) {
  return reinterpret_cast<const float*>(copy.from + i * copy.from_row_stride + j * copy.from_column_stride);
}

HWY_INLINE float* To(const MatrixCopy& copy, int64_t i, int64_t j) {
  return reinterpret_cast<float*>(copy.to + i * copy.to_row_stride + j * copy.to_column_stride);
}

// A size that is known when compiling turns memcpy into one move; 0 stands for any other. `copy` is taken by value here
// and below because a store could otherwise change it, for all the compiler knows.
template <size_t kBytes>
void CopyElements(MatrixCopy copy, Range rows, Range columns) {
  // So many columns of the source are read side by side, which fit the first cache.
  constexpr int64_t kBand = 32;
  for (int64_t left = columns.begin; left < columns.end; left += kBand) {
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = left; j < std::min(columns.end, left + kBand); ++j) {
        std::memcpy(copy.to + i * copy.to_row_stride + j * copy.to_column_stride,
                    copy.from + i * copy.from_row_stride + j * copy.from_column_stride,
                    kBytes != 0 ? kBytes : copy.element_bytes);
      }
    }
  }
}

#if HWY_TARGET == HWY_SCALAR
void Transpose(MatrixCopy copy) { CopyElements<4>(copy, {0, copy.rows}, {0, copy.columns}); }
#else
// Dealing the lanes into evens and odds, once for each bit of a lane's number, swaps the numbers of lane and vector.
HWY_INLINE void TransposeSquare(const MatrixCopy& copy, int64_t top, int64_t left, int64_t rows, int64_t columns) {
  const FastLanes down(rows), across(columns);
  Vector v[kLanes], dealt[kLanes];
  GF_UNROLL for (int j = 0; j < kLanes; ++j) v[j] =
      down.Read(From(copy, top, left + std::min<int64_t>(j, columns - 1)));
  GF_UNROLL for (int bit = 1; bit < kLanes; bit *= 2) {
    GF_UNROLL for (int j = 0; j < kLanes / 2; ++j) {
      dealt[j] = hn::ConcatEven(Tag(), v[2 * j + 1], v[2 * j]);
      dealt[j + kLanes / 2] = hn::ConcatOdd(Tag(), v[2 * j + 1], v[2 * j]);
    }
    GF_UNROLL for (int j = 0; j < kLanes; ++j) v[j] = dealt[j];
  }
  GF_UNROLL for (int i = 0; i < kLanes; ++i) {
    if (i < rows) across.Write(v[i], To(copy, top + i, left));
  }
}

// For 4-byte elements whose columns are dense in the source, and whose rows are dense in the destination.
void Transpose(MatrixCopy copy) {
  // A shuffle of two groups of channels.
  if (copy.columns == 2 && copy.to_row_stride == 2 * copy.element_bytes) {
    return ForEachVector(copy.rows, [&](int64_t i, int64_t n) GF_VECTOR_LAMBDA {
      float pairs[2 * kLanes];
      hn::StoreInterleaved2(Read(From(copy, i, 0), n), Read(From(copy, i, 1), n), Tag(),
                            n == kLanes ? To(copy, i, 0) : pairs);
      if (n < kLanes) CopyFloats(2 * n, pairs, To(copy, i, 0));
    });
  }
  // The planes of a colour image.
  if (copy.columns == 3 && copy.to_row_stride == 3 * copy.element_bytes) {
    int64_t i = 0;
    for (; i + kLanes <= copy.rows; i += kLanes) {
      hn::StoreInterleaved3(Read(From(copy, i, 0)), Read(From(copy, i, 1)), Read(From(copy, i, 2)), Tag(),
                            To(copy, i, 0));
    }
    return CopyElements<4>(copy, {i, copy.rows}, {0, copy.columns});
  }
  const auto whole = [](int64_t size) { return SomeLanes::kIsFast ? size : size - size % kLanes; };
  const int64_t rows = whole(copy.rows), columns = whole(copy.columns);
  // The longer side is the outer loop. Along it run more streams than the hardware follows, so they are fetched ahead.
  constexpr int64_t kLead = 4 * kCacheLine;
  const bool tall = rows >= columns;
  for (int64_t outer = 0; outer < std::max(rows, columns); outer += kLanes) {
    for (int64_t inner = 0; inner < std::min(rows, columns); inner += kLanes) {
      const int64_t i = tall ? outer : inner, j = tall ? inner : outer;
      if (outer + kLead < std::max(rows, columns)) {
        const uintptr_t ahead = AddressOf(tall ? From(copy, i, j) : To(copy, i, j), kLead);
        GF_UNROLL for (int k = 0; k < kLanes; ++k)
            Prefetch(ahead + k * (tall ? copy.from_column_stride : copy.to_row_stride));
      }
      if (rows - i >= kLanes && columns - j >= kLanes) {
        TransposeSquare(copy, i, j, kLanes, kLanes);
      } else if constexpr (SomeLanes::kIsFast) {
        TransposeSquare(copy, i, j, std::min(kLanes, rows - i), std::min(kLanes, columns - j));
      }
    }
  }
  CopyElements<4>(copy, {0, rows}, {columns, copy.columns});
  CopyElements<4>(copy, {rows, copy.rows}, {0, copy.columns});
}
#endif

// A call of memcpy takes longer than a short row.
void CopyRows(MatrixCopy copy) {
  constexpr int64_t kShortBytes = 512;
  const int64_t bytes = copy.columns * copy.element_bytes;
  const bool inline_copy =
      kLanes > 1 && bytes <= kShortBytes && bytes % (SomeLanes::kIsFast ? sizeof(float) : sizeof(Vector)) == 0;
  for (int64_t i = 0; i < copy.rows; ++i) {
    if (inline_copy) {
      CopyFloats(bytes / int64_t{sizeof(float)}, From(copy, i, 0), To(copy, i, 0));
    } else {
      std::memcpy(copy.to + i * copy.to_row_stride, copy.from + i * copy.from_row_stride, bytes);
    }
  }
}

void CopyMatrixSimd(const MatrixCopy& copy) {
  const bool dense_rows = copy.to_column_stride == copy.element_bytes;
  if (dense_rows && copy.from_column_stride == copy.element_bytes) return CopyRows(copy);
  const Range rows{0, copy.rows}, columns{0, copy.columns};
  switch (copy.element_bytes) {
    case 1: return CopyElements<1>(copy, rows, columns);
    case 2: return CopyElements<2>(copy, rows, columns);
    case 4: return dense_rows && copy.from_row_stride == 4 ? Transpose(copy) : CopyElements<4>(copy, rows, columns);
    case 8: return CopyElements<8>(copy, rows, columns);
    default: return CopyElements<0>(copy, rows, columns);
  }
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(CopyMatrixSimd);

void CopyMatrix(const MatrixCopy& copy) { HWY_DYNAMIC_DISPATCH(CopyMatrixSimd)(copy); }

}  // namespace graphfuse::kernels
#endif
