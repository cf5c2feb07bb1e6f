#include "graphfuse/kernels/cpu/internal/direct_conv.h"

#include <utility>

namespace graphfuse::kernels {
namespace {

constexpr int64_t kTableStride = kBlockRows + kStripRows;

// With few channels a tap is too short to be a segment, so a row of the window is one. Where that hangs over the
// image's edge, the product reads a copy.
bool HasFewChannels(const FilterShape& shape) { return shape.groups == 1 && shape.inputs < kCacheLine; }

// The parts of the scratch, as offsets: the table comes first.
struct Layout {
  explicit Layout(const FilterShape& shape)
      : zeros(RoundUp(shape.taps() * kTableStride * CeilDiv(sizeof(float*), sizeof(float)), kCacheLine)),
        copies(zeros + RoundUp(shape.width * shape.group_inputs(), kCacheLine)),
        product(copies + (HasFewChannels(shape) ? kBlockRows * shape.taps() * shape.inputs : 0)) {}

  int64_t zeros, copies, product;
};

}  // namespace

int64_t DirectConv::ScratchSize(const ConvFilter& filter) {
  int64_t product = 0;
  for (int64_t i = 0; i < filter.shape().groups; ++i) product = std::max(product, filter.group(i).ScratchSize(1));
  return Layout(filter.shape()).product + product;
}

DirectConv::DirectConv(const ConvFilter& filter, const ConvGeometry& geometry, const ConvArgs& args)
    : filter_(filter), g_(geometry), args_(args) {
  const FilterShape& shape = filter.shape();
  segment_taps_ = HasFewChannels(shape) && args.x.stride == shape.inputs && geometry.x.dilation == 1 ? shape.width : 1;
}

void DirectConv::Run(int64_t group, Range pixels, Range columns, float* scratch, NextInput next_input) const {
  const FilterShape& shape = filter_.shape();
  const Layout layout(shape);
  const int64_t channels = shape.group_inputs(), length = segment_taps_ * channels;
  const int64_t segments = shape.taps() / segment_taps_;
  const float** const table = new (scratch) const float*[segments * kTableStride];
  float *const zeros = scratch + layout.zeros, *copy = scratch + layout.copies;
  std::fill_n(zeros, length, 0.f);
  const auto at_edge = [&](Rows line, int64_t ix) -> const float* {
    const Range taps = PositionsInside({0, segment_taps_}, 1, ix, g_.x.input);
    if (taps.size() == 0) return zeros;
    std::fill_n(copy, length, 0.f);
    std::copy_n(line.row(ix + taps.begin), taps.size() * channels, copy + taps.begin * channels);
    return std::exchange(copy, copy + length);
  };
  ForEachRun(pixels, g_.x.output, [&](int64_t row, Range run) {
    const int64_t image = row / g_.y.output, top = row % g_.y.output * g_.y.stride - g_.y.pad;
    for (int64_t kx = 0; kx < shape.width; kx += segment_taps_) {
      const int64_t stride = g_.x.stride, shift = kx * g_.x.dilation - g_.x.pad;
      const Range inside = PositionsInside(run, stride, shift, std::max<int64_t>(g_.x.input - segment_taps_ + 1, 0));
      for (int64_t ky = 0; ky < shape.height; ++ky) {
        const int64_t iy = top + ky * g_.y.dilation, segment = (ky * shape.width + kx) / segment_taps_;
        const float** to = table + segment * kTableStride + (row * g_.x.output + run.begin - pixels.begin);
        if (iy < 0 || iy >= g_.y.input) {
          std::fill_n(to, run.size(), zeros);
          continue;
        }
        const Rows line = args_.x.From((image * g_.y.input + iy) * g_.x.input, group * channels);
        for (int64_t ox = run.begin; ox < inside.begin; ++ox) *to++ = at_edge(line, ox * stride + shift);
        for (int64_t ox = inside.begin; ox < inside.end; ++ox) *to++ = line.row(ox * stride + shift);
        for (int64_t ox = inside.end; ox < run.end; ++ox) *to++ = at_edge(line, ox * stride + shift);
      }
    }
  });
  for (int64_t i = 0; i < segments; ++i) std::fill_n(table + i * kTableStride + pixels.size(), kStripRows, zeros);
  const int64_t left = group * shape.group_outputs();
  MultiplyBlock({{table, kTableStride, length},
                 pixels.size(),
                 columns,
                 args_.epilogue.From(pixels.begin, left),
                 args_.y.From(pixels.begin, left),
                 next_input},
                filter_.group(group), scratch + layout.product);
}

}  // namespace graphfuse::kernels
