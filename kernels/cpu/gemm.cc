#include "graphfuse/kernels/cpu/gemm.h"

#include "graphfuse/kernels/cpu/internal/product.h"
#include "graphfuse/kernels/cpu/internal/serial.h"

namespace graphfuse::kernels {
namespace {

// Computes one block of `fc`, whose residual has `residual_rows`, and hands each row to `finish` while it is in cache.
void FcBlock(const PackedWeights& weights, const FcArgs& fc, int64_t residual_rows, const ProductBlock& block,
             absl::FunctionRef<void(int64_t row)> finish) {
  const int64_t n = weights.columns(), left = block.columns.begin, width = block.columns.size();
  MultiplyBlock({.shape = {fc.rows, weights.depth(), n}, .a = fc.x, .bias = fc.bias, .c = fc.y}, block, weights);
  for (int64_t i = block.rows.begin; i < block.rows.end; ++i) {
    float* row = fc.y + i * n + left;
    if (fc.activation) UnaryRow(*fc.activation, width, row, row);
    if (fc.residual != nullptr) AddRow(width, fc.residual + i % residual_rows * n + left, row);
    finish(i);
  }
}

}  // namespace

void Fc(const PackedWeights& weights, const FcArgs& args, ThreadPool& pool) {
  const ProductSplit split(1, {args.rows, weights.depth(), weights.columns()}, pool);
  split.ForEachBlock([&](const ProductBlock& block) { FcBlock(weights, args, args.rows, block, [](int64_t) {}); });
}

void FcAddLayerNorm(const PackedWeights& weights, const FcAddLayerNormArgs& args, ThreadPool& pool) {
  const int64_t n = weights.columns();
  float* sum = args.sum != nullptr ? args.sum : args.y;
  const FcArgs fc{args.rows, args.x, args.bias, args.activation, args.skip, sum};
  const ProductSplit split(1, {args.rows, weights.depth(), n}, pool);
  split.ForEachBlock([&](const ProductBlock& block) {
    FcBlock(weights, fc, args.skip_rows, block, [&](int64_t i) {
      if (split.has_whole_rows()) LayerNormRow(args.norm, n, sum + i * n, args.y + i * n);
    });
  });
  // Threads share rows only when there are few, so those are still in cache too.
  if (!split.has_whole_rows()) LayerNorm(args.norm, args.rows, n, sum, args.y, pool);
}

int64_t BatchMatMulScratchSize(const BatchMatMulParams& params, int threads) {
  return threads * ScratchPanelSize(params.depth);
}

void BatchMatMul(const BatchMatMulParams& params, const float* a, const float* b, float* y, float* scratch,
                 ThreadPool& pool) {
  const ProductShape shape{params.rows, params.depth, params.columns};
  ProductSplit(std::ssize(params.a_offsets), shape, pool).ForEachBlock([&](const ProductBlock& block) {
    const Product product{.shape = shape,
                          .a = a + params.a_offsets[block.batch],
                          .transpose_a = params.transpose_a,
                          .alpha = params.alpha,
                          .c = y + block.batch * shape.rows * shape.columns};
    MultiplyBlock(product, block, b + params.b_offsets[block.batch], params.transpose_b,
                  scratch + block.task * ScratchPanelSize(shape.depth));
  });
}

}  // namespace graphfuse::kernels
