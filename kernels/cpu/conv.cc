#include "graphfuse/kernels/cpu/conv.h"

#include "graphfuse/kernels/cpu/gemm.h"
#include "graphfuse/kernels/cpu/internal/depthwise.h"
#include "graphfuse/kernels/cpu/internal/direct_conv.h"
#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/winograd.h"

namespace graphfuse::kernels {
namespace {

int64_t BlockStride(const ConvFilter& pointwise) { return RoundUp(pointwise.shape().inputs, kCacheLine); }

// A pointwise conv whose input is made as it goes: produce(pixels, to).
void ConvOfProduced(const ConvFilter& pointwise, const ConvGeometry& geometry, int64_t window_height,
                    const ConvArgs& args, ThreadPool& pool, absl::FunctionRef<void(Range, MutableRows)> produce) {
  const PackedWeights& weights = pointwise.group(0);
  ProductSplit(1, {geometry.pixels(), weights.depth(), weights.columns()}, pool, LimitsFor(weights))
      .ForEachBlock([&](const ProductBlock& block) {
        const int64_t top = block.rows.begin, rows = block.rows.size();
        const MutableRows x{args.scratch + block.task * FusedPointwiseScratchSize(pointwise, 1),
                            BlockStride(pointwise)};
        produce(block.rows, x);
        const RowTable table(x, rows);
        MultiplyBlock({table.Operand(weights.depth()), rows, block.columns, args.epilogue.From(top), args.y.From(top),
                       NextPixels(block, geometry, window_height, args.x, weights.depth())},
                      weights, x.row(kBlockRows));
      });
}

}  // namespace

bool IsPointwise(const FilterShape& filter, const ConvGeometry& geometry) {
  const auto keeps = [](const ConvAxis& axis) {
    return axis.input == axis.output && axis.stride == 1 && axis.pad == 0;
  };
  return filter.taps() == 1 && filter.groups == 1 && keeps(geometry.y) && keeps(geometry.x);
}

int64_t ConvScratchSize(const ConvFilter& filter, const ConvGeometry& geometry, int threads) {
  if (filter.is_depthwise()) return 0;
  if (IsPointwise(filter.shape(), geometry)) return filter.group(0).ScratchSize(threads);
  if (WinogradPays(filter, geometry)) return WinogradScratchSize(filter, geometry, threads);
  return threads * DirectConv::ScratchSize(filter);
}

void Conv(const ConvFilter& filter, const ConvGeometry& geometry, const ConvArgs& args, ThreadPool& pool) {
  const FilterShape& shape = filter.shape();
  if (filter.is_depthwise()) {
    return ForEachShare(geometry.pixels(), shape.outputs * CeilDiv(shape.taps(), 4) * kCopyCost, pool,
                        [&](Range pixels) {
                          DepthwisePixels(filter, geometry, args.x, pixels, args.epilogue.From(pixels.begin),
                                          args.y.From(pixels.begin));
                        });
  }
  if (IsPointwise(shape, geometry)) {
    return Gemm(filter.group(0), geometry.pixels(), args.x, args.epilogue, args.y, args.scratch, pool);
  }
  if (WinogradPays(filter, geometry)) return WinogradConv(filter, geometry, args, pool);
  const DirectConv direct(filter, geometry, args);
  const int64_t scratch_size = DirectConv::ScratchSize(filter);
  ProductSplit(shape.groups, {geometry.pixels(), filter.group(0).depth(), shape.group_outputs()}, pool)
      .ForEachBlock([&](const ProductBlock& block) {
        direct.Run(block.batch, block.rows, block.columns, args.scratch + block.task * scratch_size,
                   NextPixels(block, geometry, shape.height, args.x, shape.group_inputs()));
      });
}

int64_t FusedPointwiseScratchSize(const ConvFilter& pointwise, int threads) {
  return threads * kBlockRows * BlockStride(pointwise) + pointwise.group(0).ScratchSize(threads);
}

void SeparableConv(const ConvFilter& depthwise, const Epilogue& depthwise_epilogue, const ConvFilter& pointwise,
                   const ConvGeometry& geometry, const ConvArgs& args, ThreadPool& pool) {
  ConvOfProduced(pointwise, geometry, depthwise.shape().height, args, pool, [&](Range pixels, MutableRows to) {
    DepthwisePixels(depthwise, geometry, args.x, pixels, depthwise_epilogue.From(pixels.begin), to);
  });
}

void GatedConv(Rows gate, const ConvFilter& pointwise, const ConvGeometry& geometry, const ConvArgs& args,
               ThreadPool& pool) {
  const int64_t area = geometry.y.output * geometry.x.output;
  ConvOfProduced(pointwise, geometry, /*window_height=*/1, args, pool, [&](Range pixels, MutableRows to) {
    ForEachRun(pixels, area, [&](int64_t image, Range run) {
      const int64_t first = image * area + run.begin;
      BinaryRows(BinaryOp::kMul, run.size(), pointwise.shape().inputs, {args.x.row(first), args.x.stride, 1},
                 {gate.row(image), 0, 1}, to.From(first - pixels.begin));
    });
  });
}

}  // namespace graphfuse::kernels
