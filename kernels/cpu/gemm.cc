#include "graphfuse/kernels/cpu/gemm.h"

#include "graphfuse/kernels/cpu/internal/product.h"
#include "graphfuse/kernels/cpu/internal/serial.h"

namespace graphfuse::kernels {
namespace {

void GemmBlock(const PackedWeights& weights, const ProductBlock& block, Rows x, const Epilogue& epilogue, MutableRows y,
               float* scratch) {
  const int64_t top = block.rows.begin, rows = block.rows.size();
  const RowTable table(x.From(top), rows);
  MultiplyBlock({table.Operand(weights.depth()), rows, block.columns, epilogue.From(top), y.From(top),
                 NextInput(block, x, weights.depth())},
                weights, scratch + block.task * weights.ScratchSize(1));
}

Epilogue EpilogueOf(const float* bias, std::optional<UnaryOp> activation, Rows residual) {
  return {.bias = bias,
          .activation = activation ? std::optional(UnaryFunction{*activation}) : std::nullopt,
          .residual = residual};
}

}  // namespace

void Gemm(const PackedWeights& weights, int64_t rows, Rows x, const Epilogue& epilogue, MutableRows y, float* scratch,
          ThreadPool& pool) {
  ProductSplit(1, {rows, weights.depth(), weights.columns()}, pool, LimitsFor(weights))
      .ForEachBlock([&](const ProductBlock& block) { GemmBlock(weights, block, x, epilogue, y, scratch); });
}

void Fc(const PackedWeights& weights, const FcArgs& args, ThreadPool& pool) {
  const int64_t n = weights.columns();
  Gemm(weights, args.rows, {args.x, weights.depth()}, EpilogueOf(args.bias, args.activation, {args.residual, n}),
       {args.y, n}, args.scratch, pool);
}

void FcAddLayerNorm(const PackedWeights& weights, const FcAddLayerNormArgs& args, ThreadPool& pool) {
  const int64_t n = weights.columns();
  float* sum = args.sum != nullptr ? args.sum : args.y;
  // A skip with a row for each row is added in the tiles, where its loads hide behind the arithmetic.
  const bool repeats = args.skip_rows != args.rows;
  const Epilogue epilogue = EpilogueOf(args.bias, args.activation, {repeats ? nullptr : args.skip, n});
  const AddLayerNormArgs norm{args.rows, n, sum, repeats ? args.skip : nullptr, args.skip_rows, args.y, sum};
  const ProductSplit split(1, {args.rows, weights.depth(), n}, pool, LimitsFor(weights));
  split.ForEachBlock([&](const ProductBlock& block) {
    GemmBlock(weights, block, {args.x, weights.depth()}, epilogue, {sum, n}, args.scratch);
    if (split.has_whole_rows()) AddLayerNormRows(args.norm, norm, block.rows);
  });
  // Threads share rows only when there are few, so those are still in cache too.
  if (!split.has_whole_rows()) AddLayerNorm(args.norm, norm, pool);
}

int64_t BatchMatMulScratchSize(const BatchMatMulParams& params, int threads) {
  return threads * ScratchPanelSize(params.depth);
}

void BatchMatMul(const BatchMatMulParams& params, const float* a, const float* b, float* y, float* scratch,
                 ThreadPool& pool) {
  const int64_t m = params.rows, k = params.depth, n = params.columns;
  ProductSplit(std::ssize(params.a_offsets), {m, k, n}, pool).ForEachBlock([&](const ProductBlock& block) {
    const Rows left{a + params.a_offsets[block.batch], params.transpose_a ? 1 : k};
    const RowTable table(left.From(block.rows.begin), block.rows.size());
    MultiplyBlock({.a = table.Operand(k, params.transpose_a ? m : 1),
                   .rows = block.rows.size(),
                   .columns = block.columns,
                   .c = {y + (block.batch * m + block.rows.begin) * n, n}},
                  RightOperand::Dense(b + params.b_offsets[block.batch], k, n, params.transpose_b), k, params.alpha,
                  scratch + block.task * ScratchPanelSize(k));
  });
}

}  // namespace graphfuse::kernels
