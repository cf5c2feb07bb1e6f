#include "graphfuse/kernels/cpu/internal/depthwise.h"

#include "graphfuse/kernels/cpu/internal/direct_conv.h"
#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/depthwise.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

// A tile is so many adjacent pixels by one vector of channels.
constexpr int kPixels = 8;

// A run of pixels within one row of the output.
struct Line {
  const ConvAxis& axis;
  int64_t window_width;
  Range outputs;
  // The rows of the window that meet the image, from the first on.
  int64_t window_rows;
  Rows x;
  int64_t x_row_stride;
  Rows taps;
  // Both start at the pixel `first`, counted from the start of this row.
  const Epilogue& epilogue;
  MutableRows y;
  int64_t first;
};

// Adds one row of a window of kWidth taps. Each pixel of the input is read once, for all the outputs that it reaches.
// Bit i of `inside` says whether pixel i exists.
template <int kWidth, int kStride, bool kAtEdge, typename Lanes>
HWY_INLINE void AddWindowRow(Tile<kPixels, 1, Lanes>& tile, uintptr_t x, int64_t x_stride, uint32_t inside, Rows taps) {
  Vector weights[kWidth];
  GF_UNROLL for (int t = 0; t < kWidth; ++t) weights[t] = Read(taps.row(t));
  GF_UNROLL for (int i = 0; i < (kPixels - 1) * kStride + kWidth; ++i, x += x_stride) {
    if (kAtEdge && (inside >> i & 1) == 0) continue;
    const Vector pixel = tile.last.Read(reinterpret_cast<const float*>(x));  // NOLINT(performance-no-int-to-ptr)
    GF_UNROLL for (int t = i % kStride; t < kWidth; t += kStride) {
      const int output = (i - t) / kStride;
      if (i >= t && output < kPixels) tile.sums[output][0] = hn::MulAdd(pixel, weights[t], tile.sums[output][0]);
    }
  }
}

// With a kWidth of 0 it takes any window, one tap at a time.
template <int kWidth, int kStride, typename Lanes>
HWY_NOINLINE void RunLine(const Line& line, Range channels) {
  constexpr int kReach = (kPixels - 1) * kStride + kWidth;
  const ConvAxis axis = line.axis;
  // Addresses are numbers because those of the padding lie outside the image.
  const int64_t pixel_bytes = line.x.stride * int64_t{sizeof(float)},
                row_bytes = line.x_row_stride * int64_t{sizeof(float)};
  for (int64_t ox = line.outputs.begin; ox < line.outputs.end; ox += kPixels) {
    const int64_t left = ox * axis.stride - axis.pad;
    const Range present = PositionsInside({0, kReach}, 1, left, axis.input);
    const uint32_t inside = (1u << present.end) - (1u << present.begin);
    for (int64_t c = channels.begin; c < channels.end; c += kLanes) {
      Tile<kPixels, 1, Lanes> tile(line.outputs.end - ox, Lanes(std::min(kLanes, channels.end - c)));
      uintptr_t x = reinterpret_cast<uintptr_t>(line.x.data + c) + left * pixel_bytes;
      Rows taps = {line.taps.data + c, line.taps.stride};
      for (int64_t rows = line.window_rows; rows > 0; --rows, x += row_bytes, taps.data = taps.row(line.window_width)) {
        if constexpr (kWidth == 0) {
          for (int64_t t = 0, reach = 0; t < line.window_width; ++t, reach += axis.dilation) {
            uint32_t exists = 0;
            GF_UNROLL for (int i = 0; i < kPixels; ++i) {
              exists |= uint32_t{static_cast<uint64_t>(left + reach + i * axis.stride) < uint64_t(axis.input)} << i;
            }
            AddWindowRow<1, 1, true>(tile, x + reach * pixel_bytes, axis.stride * pixel_bytes, exists, taps.From(t));
          }
        } else if (present.size() == kReach) {
          AddWindowRow<kWidth, kStride, false>(tile, x, pixel_bytes, inside, taps);
        } else {
          AddWindowRow<kWidth, kStride, true>(tile, x, pixel_bytes, inside, taps);
        }
      }
      tile.Finish(line.epilogue, ox - line.first, c, line.y);
    }
  }
}

using LineFunction = void (*)(const Line&, Range);

// Null for a window that has no code of its own.
LineFunction FastLineFor(int64_t width, const ConvAxis& axis) {
  if (axis.dilation != 1 || axis.stride > 2 || kLanes == 1) return nullptr;
  if (width == 3) return axis.stride == 1 ? RunLine<3, 1, FastLanes> : RunLine<3, 2, FastLanes>;
  if (width == 5) return axis.stride == 1 ? RunLine<5, 1, FastLanes> : RunLine<5, 2, FastLanes>;
  return width == 7 && axis.stride == 1 ? RunLine<7, 1, FastLanes> : nullptr;
}

void DepthwiseSimd(const ConvFilter& filter, const ConvGeometry& g, Rows x, Range pixels, const Epilogue& epilogue,
                   MutableRows y) {
  const FilterShape& shape = filter.shape();
  const Rows taps{filter.taps(), RoundUp(shape.groups, kCacheLine)};
  const LineFunction fast = FastLineFor(shape.width, g.x);
  const int64_t fast_channels = fast == nullptr ? 0 : shape.groups - (SomeLanes::kIsFast ? 0 : shape.groups % kLanes);
  ForEachRun(pixels, g.x.output, [&](int64_t row, Range run) {
    const int64_t image = row / g.y.output, top = row % g.y.output * g.y.stride - g.y.pad;
    const Range window = PositionsInside({0, shape.height}, g.y.dilation, top, g.y.input);
    const int64_t iy = window.size() > 0 ? top + window.begin * g.y.dilation : 0;
    const Line line{.axis = g.x,
                    .window_width = shape.width,
                    .outputs = run,
                    .window_rows = window.size(),
                    .x = x.From((image * g.y.input + iy) * g.x.input),
                    .x_row_stride = g.y.dilation * g.x.input * x.stride,
                    .taps = taps.From(window.begin * shape.width),
                    .epilogue = epilogue,
                    .y = y,
                    .first = pixels.begin - row * g.x.output};
    if (fast_channels > 0) fast(line, {0, fast_channels});
    if (fast_channels < shape.groups) RunLine<0, 1, SomeLanes>(line, {fast_channels, shape.groups});
  });
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(DepthwiseSimd);

void DepthwisePixels(const ConvFilter& filter, const ConvGeometry& geometry, Rows x, Range pixels,
                     const Epilogue& epilogue, MutableRows y) {
  const StagedEpilogue stages(epilogue);
  HWY_DYNAMIC_DISPATCH(DepthwiseSimd)(filter, geometry, x, pixels, stages.first, y);
  if (stages.second) FinishRows(*stages.second, pixels.size(), filter.shape().outputs, y);
}

}  // namespace graphfuse::kernels
#endif
