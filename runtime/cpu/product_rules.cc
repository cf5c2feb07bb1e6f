// fc, matmul, and fc with a norm.
#include "graphfuse/kernels/cpu/gemm.h"
#include "graphfuse/ops/matmul.h"
#include "graphfuse/runtime/cpu/element_op.h"
#include "graphfuse/runtime/cpu/epilogue_builder.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

Work WorkOf(std::string_view kernel, int64_t rows, const kernels::PackedWeights& weights, int threads) {
  const int64_t size = weights.depth() * weights.columns();
  return {kernel, 2 * static_cast<double>(rows) * static_cast<double>(size), size, weights.ScratchSize(threads)};
}

// For operand 0 times the constant matrix that is operand 1.
void EmitGemm(Lowering& lowering, const Step& step, bool transposed, EpilogueBuilder builder) {
  const auto packed = lowering.weights().Packed(step.inputs[1].data, transposed);
  const int64_t rows = CountOf(step.outputs[0].type) / packed->columns();
  const Order matrix = PlainOrder(2), order = PlainOrder(step.outputs[0].type.rank());
  std::vector inputs{
      lowering.Arrange(lowering.Reshape(lowering.Read(step, 0), {rows, packed->depth()}), matrix, Packing::kRows)};
  builder.AbsorbFollowers();
  const UnboundEpilogue epilogue = builder.Finish(inputs);
  const View y = lowering.Allocate(builder.result(), order, Packing::kRows);
  lowering.Emit(
      WorkOf("gemm", rows, *packed, lowering.threads()), inputs, {y},
      [=, x_stride = *inputs[0].RowStride(matrix), y_stride = *y.RowStride(order)](const KernelArgs& a) {
        kernels::Gemm(*packed, rows, {a.in(0), x_stride}, epilogue.Bind(a), {a.out(), y_stride}, a.scratch, a.pool);
      });
}

EpilogueBuilder EpilogueOf(Lowering& lowering, const Step& step) {
  return {lowering, step.outputs[0], PlainOrder(step.outputs[0].type.rank())};
}

// Whether the weights are constant, and the result has just the product's shape.
bool IsPlainFc(const OpCall& call, const Type& result, int64_t row_dims, bool transposed) {
  Dims product(call.type(0).shape->begin(),
               call.type(0).shape->begin() + std::min<int64_t>(row_dims, call.type(0).rank()));
  product.push_back(call.type(1).dim(!transposed));
  return call.operands[1].data != nullptr && result.shape == product && IsRowOrAbsent(call, 2, product.back().value());
}

bool TakesFc(const OpCall& call, const Type& result) {
  return !call.Flag("padding_weights") &&
         IsPlainFc(call, result, call.Int("in_num_col_dims"), call.Flag("transpose_w")) &&
         FitsOrAbsent(call, 3, ShapeOf(result));
}

void LowerFc(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  EpilogueBuilder epilogue = EpilogueOf(lowering, step);
  epilogue.Set(EpilogueBuilder::kBias, lowering.Read(step, 2));
  epilogue.SetActivation(ActivationOf(call));
  epilogue.Set(EpilogueBuilder::kResidual, lowering.Read(step, 3));
  EmitGemm(lowering, step, call.Flag("transpose_w"), std::move(epilogue));
}

bool TakesFcAddLayerNorm(const OpCall& call, const Type& result) {
  const int64_t columns = result.dim(-1).value();
  return IsPlainFc(call, result, call.Int("x_num_col_dims"), false) && FitsOrAbsent(call, 3, ShapeOf(result)) &&
         IsRowOrAbsent(call, 4, columns) && IsRowOrAbsent(call, 5, columns);
}

void LowerFcAddLayerNorm(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const auto packed = lowering.weights().Packed(call.data(1), false);
  const Ints shape = ShapeOf(step.outputs[0]);
  const Order order = PlainOrder(static_cast<int>(shape.size()));
  const auto dense = [&](int i) { return lowering.Dense(lowering.Read(step, i)); };
  const std::vector inputs{dense(0), dense(2), RepeatingRows(lowering, lowering.Read(step, 3), shape), dense(4),
                           dense(5)};
  const std::optional<kernels::UnaryFunction> activation = ActivationOf(call);
  const kernels::FcAddLayerNormArgs fixed{.rows = Product(shape) / shape.back(),
                                          .activation = activation ? std::optional(activation->op) : std::nullopt,
                                          .skip_rows = inputs[2].size() / shape.back(),
                                          .norm = {.epsilon = static_cast<float>(call.Attr<double>("epsilon"))}};
  const std::vector outputs{lowering.Allocate(step.outputs[0], order),
                            step.outputs.size() > 1 ? lowering.Allocate(step.outputs[1], order) : View()};
  lowering.Emit(WorkOf("gemm and norm", fixed.rows, *packed, lowering.threads()), inputs, outputs,
                [packed, fixed](const KernelArgs& a) {
                  kernels::FcAddLayerNormArgs args = fixed;
                  args.x = a.in(0), args.bias = a.in(1), args.skip = a.in(2), args.norm.gamma = a.in(3),
                  args.norm.beta = a.in(4);
                  args.y = a.out(0), args.sum = a.out(1), args.scratch = a.scratch;
                  kernels::FcAddLayerNorm(*packed, args, a.pool);
                });
}

// A dense operand of a batch of products. One that is dense but for a transpose of its matrices is read as it is.
View MatricesOf(Lowering& lowering, const View& view, bool& transposed) {
  Order swapped = PlainOrder(view.rank());
  if (view.rank() < 2 || view.IsDense(swapped)) return lowering.Dense(view);
  std::swap(swapped.back(), swapped.end()[-2]);
  if (view.strides.end()[-2] != 1) return lowering.Dense(view);
  transposed = !transposed;
  return lowering.Arrange(view, swapped);
}

void LowerMatMul(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const auto g = std::make_shared<const MatMulGeometry>(GeometryOfMatMul(call));
  const auto alpha = static_cast<float>(call.Attr<double>("alpha"));
  if (call.operands[1].data && call.type(1).rank() == 2 && !g->transpose_x && alpha == 1) {
    return EmitGemm(lowering, step, g->transpose_y, EpilogueOf(lowering, step));
  }
  kernels::BatchMatMulParams params{g->m,           g->k,  g->n,         g->transpose_x,
                                    g->transpose_y, alpha, g->x_offsets, g->y_offsets};
  const std::vector inputs{MatricesOf(lowering, lowering.Read(step, 0), params.transpose_a),
                           MatricesOf(lowering, lowering.Read(step, 1), params.transpose_b)};
  const View y = lowering.Allocate(step.outputs[0], PlainOrder(step.outputs[0].type.rank()));
  const Work work{"batch matmul", 2 * static_cast<double>(y.size()) * static_cast<double>(g->k), 0,
                  kernels::BatchMatMulScratchSize(params, lowering.threads())};
  // The spans of `params` point into `g`.
  lowering.Emit(work, inputs, {y}, [g, params](const KernelArgs& a) {
    kernels::BatchMatMul(params, a.in(0), a.in(1), a.out(), a.scratch, a.pool);
  });
}

constexpr OpRule kRules[] = {
    {"fc", TakesFc, LowerFc},
    {"fused_fc_elementwise_layernorm", TakesFcAddLayerNorm, LowerFcAddLayerNorm},
    {"matmul", nullptr, LowerMatMul},
};

}  // namespace

std::span<const OpRule> ProductRules() { return kRules; }

}  // namespace graphfuse::cpu
