// A convolution as a product whose left operand is the image in place, with a table of where each tap finds its pixel.
#pragma once

#include "graphfuse/kernels/cpu/conv.h"
#include "graphfuse/kernels/cpu/internal/product.h"

namespace graphfuse::kernels {

// Those of `positions` for which position * stride + shift is in [0, size).
inline Range PositionsInside(Range positions, int64_t stride, int64_t shift, int64_t size) {
  const auto first_from = [&](int64_t at) {
    return std::clamp(at > shift ? CeilDiv(at - shift, stride) : 0, positions.begin, positions.end);
  };
  return {first_from(0), first_from(size)};
}

// Roughly the part of the image that the next block's windows are the first to reach.
inline NextInput NextPixels(const ProductBlock& block, const ConvGeometry& g, int64_t window_height, Rows x,
                            int64_t channels) {
  if (window_height < g.y.stride) return {};
  const int64_t rows_ahead = (window_height - 1) * g.y.dilation - g.y.pad + g.y.stride - 1;
  NextInput next(block, x, channels, g.y.stride * g.x.stride, rows_ahead * g.x.input);
  // Where the sizes are no exact multiples, that estimate drifts from row to row.
  const int64_t row = block.rows.end / g.x.output, first = row / g.y.output * g.y.input + row % g.y.output * g.y.stride;
  next.floats.address += (first * g.x.input - row * g.x.output * g.y.stride * g.x.stride) * x.stride * sizeof(float);
  return next;
}

class DirectConv {
 public:
  // For one thread.
  static int64_t ScratchSize(const ConvFilter& filter);

  DirectConv(const ConvFilter& filter, const ConvGeometry& geometry, const ConvArgs& args);

  // Computes up to kBlockRows pixels, for some of a group's channels. Runs on the calling thread.
  void Run(int64_t group, Range pixels, Range columns, float* scratch, NextInput next_input = {}) const;

 private:
  const ConvFilter& filter_;
  const ConvGeometry& g_;
  const ConvArgs& args_;
  int64_t segment_taps_;
};

}  // namespace graphfuse::kernels
