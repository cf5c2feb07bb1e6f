#include "graphfuse/runtime/kernel_choice.h"

#include "graphfuse/kernels/cpu/copy.h"
#include "graphfuse/kernels/cpu/gemm.h"
#include "graphfuse/ops/elementwise.h"
#include "graphfuse/ops/matmul.h"
#include "graphfuse/ops/slices.h"
#include "graphfuse/runtime/conv_kernel.h"

namespace graphfuse {
namespace {

using kernels::BinaryOp;
using kernels::UnaryOp;
using Choice = std::optional<Kernel>;

struct Request {
  int64_t SizeOf(int operand) const { return Product(*call.type(operand).shape).value(); }
  // Whether an optional operand is absent, or holds one number for each column of the result.
  bool IsRowOrAbsent(int i) const {
    return !call.has(i) || (SizeOf(i) == columns && call.type(i).rank() > 0 && call.type(i).dim(-1).Is(columns));
  }
  bool IsLastAxis(std::string_view attribute) const {
    return !shape.empty() && (call.Int(attribute) == -1 || call.Int(attribute) + 1 == std::ssize(shape));
  }
  std::optional<UnaryOp> Activation() const {
    return call.Text("activation_type") == "relu" ? std::optional(UnaryOp::kRelu) : std::nullopt;
  }

  const OpCall& call;
  std::span<const Type> results;
  WeightCache& weights;
  int threads;
  Ints shape;  // Of the first result, which is not empty.
  int64_t size, columns, rows;
};

// For a kernel that cannot fail.
template <typename Run>
Kernel Always(Run run, int raw_input = -1) {
  const auto checked = [run = std::move(run)](const KernelArgs& args) { return run(args), absl::OkStatus(); };
  return {checked, 0, raw_input};
}

Choice FcOf(const Request& r, bool transposed, std::optional<UnaryOp> activation) {
  const auto packed = r.weights.Packed(r.call.data(1), transposed);
  return Always(
      [packed, activation, rows = r.size / packed->columns()](const KernelArgs& a) {
        kernels::Fc(*packed, {.rows = rows, .x = a.in(0), .bias = a.in(2), .activation = activation, .y = a.out()},
                    a.pool);
      },
      1);
}

Choice Fc(const Request& r) {
  const bool transposed = r.call.Flag("transpose_w");
  if (r.call.has(3) || (!r.call.Text("activation_type").empty() && !r.Activation())) return std::nullopt;
  if (!r.call.operands[1].data || r.call.Flag("padding_weights") || !r.IsRowOrAbsent(2) ||
      !r.call.type(1).dim(!transposed).Is(r.columns))
    return std::nullopt;
  return FcOf(r, transposed, r.Activation());
}

Choice FcAddLayerNorm(const Request& r) {
  if (!r.call.operands[1].data || !r.IsRowOrAbsent(2) || !r.IsRowOrAbsent(4) || !r.IsRowOrAbsent(5))
    return std::nullopt;
  // The kernel repeats a skip that lacks leading dims. Any other broadcast goes through the decomposition.
  Ints skip = *r.call.type(3).StaticShape();
  skip.erase(skip.begin(), std::ranges::find_if(skip, [](int64_t dim) { return dim != 1; }));
  const bool skip_fits = std::equal(skip.rbegin(), skip.rend(), r.shape.rbegin()) && r.SizeOf(3) >= r.columns;
  if (!skip_fits || !r.call.type(1).dim(1).Is(r.columns) || r.SizeOf(0) != r.rows * r.call.type(1).dim(0).value())
    return std::nullopt;
  const kernels::FcAddLayerNormArgs fixed{.rows = r.rows,
                                          .activation = r.Activation(),
                                          .skip_rows = r.SizeOf(3) / r.columns,
                                          .norm = {.epsilon = static_cast<float>(r.call.Attr<double>("epsilon"))}};
  return Always(
      [packed = r.weights.Packed(r.call.data(1), false), fixed](const KernelArgs& a) {
        kernels::FcAddLayerNormArgs args = fixed;
        args.x = a.in(0), args.bias = a.in(2), args.skip = a.in(3), args.norm.gamma = a.in(4), args.norm.beta = a.in(5);
        args.y = a.out(0), args.sum = a.out(1);
        kernels::FcAddLayerNorm(*packed, args, a.pool);
      },
      1);
}

Choice MatMul(const Request& r) {
  const auto g = std::make_shared<const MatMulGeometry>(GeometryOfMatMul(r.call));
  const auto alpha = static_cast<float>(r.call.Attr<double>("alpha"));
  if (r.call.operands[1].data && r.call.type(1).rank() == 2 && !g->transpose_x && alpha == 1)
    return FcOf(r, g->transpose_y, std::nullopt);
  const kernels::BatchMatMulParams params{g->m,           g->k,  g->n,         g->transpose_x,
                                          g->transpose_y, alpha, g->x_offsets, g->y_offsets};
  // The spans of `params` point into `g`.
  Kernel kernel = Always(
      [g, params](const KernelArgs& a) { kernels::BatchMatMul(params, a.in(0), a.in(1), a.out(), a.scratch, a.pool); });
  kernel.scratch_floats = kernels::BatchMatMulScratchSize(params, r.threads);
  return kernel;
}

Choice Softmax(const Request& r) {
  if (!r.IsLastAxis("axis")) return std::nullopt;
  return Always([rows = r.rows, columns = r.columns](const KernelArgs& a) {
    kernels::Softmax(rows, columns, a.in(0), a.out(), a.pool);
  });
}

Choice LayerNorm(const Request& r) {
  if (!r.IsLastAxis("begin_norm_axis") || !r.IsRowOrAbsent(1) || !r.IsRowOrAbsent(2)) return std::nullopt;
  return Always([rows = r.rows, columns = r.columns,
                 epsilon = static_cast<float>(r.call.Attr<double>("epsilon"))](const KernelArgs& a) {
    kernels::LayerNorm({a.in(1), a.in(2), epsilon}, rows, columns, a.in(0), a.out(), a.pool);
  });
}

template <UnaryOp kOp>
Choice Unary(const Request& r) {
  return Always([size = r.size](const KernelArgs& a) { kernels::Unary(kOp, size, a.in(0), a.out(), a.pool); });
}

Choice Gelu(const Request& r) {
  return r.call.Flag("approximate") ? Unary<UnaryOp::kGeluTanh>(r) : Unary<UnaryOp::kGelu>(r);
}

Choice Scale(const Request& r) {
  if (!r.call.Flag("bias_after_scale")) return std::nullopt;
  const auto scale = static_cast<float>(r.call.Attr<double>("scale")),
             bias = static_cast<float>(r.call.Attr<double>("bias"));
  return Always(
      [=, size = r.size](const KernelArgs& a) { kernels::Affine(scale, bias, size, a.in(0), a.out(), a.pool); });
}

template <BinaryOp kOp>
Choice Binary(const Request& r) {
  const int rank = static_cast<int>(r.shape.size());
  const kernels::Binary binary(kOp, r.shape, OperandStrides(r.call, 0, rank), OperandStrides(r.call, 1, rank));
  return Always([binary](const KernelArgs& a) { binary.Run(a.in(0), a.in(1), a.out(), a.pool); });
}

Choice Windows(const Request& r) {
  const int64_t element = SizeOf(r.results[0].dtype);
  std::vector<std::pair<int64_t, kernels::StridedCopy>> copies;
  for (int i = 0; i < std::ssize(r.results); ++i) {
    const StridedWindow window = WindowOf(r.call, i);
    copies.emplace_back(window.offset * element, kernels::StridedCopy(window.shape, window.strides, element));
  }
  return Always(
      [copies = std::move(copies)](const KernelArgs& a) {
        for (size_t i = 0; i < copies.size(); ++i)
          copies[i].second.Run(a.inputs[0] + copies[i].first, a.outputs[i], a.pool);
      },
      0);
}

Choice Embedding(const Request& r) {
  if (r.call.Int("padding") >= 0 || r.call.type(1).dtype != DType::kI64) return std::nullopt;
  const int64_t count = r.SizeOf(1), rows = r.call.type(0).dim(0).value(),
                row_bytes = r.size / count * SizeOf(r.results[0].dtype);
  const auto run = [=](const KernelArgs& a) {
    const std::span ids(a.in<int64_t>(1), count);
    const std::optional<int64_t> stray = kernels::GatherRows(a.inputs[0], rows, row_bytes, ids, a.outputs[0], a.pool);
    return stray ? Invalid("id {} is outside a table of {} rows", ids[*stray], rows) : absl::OkStatus();
  };
  return Kernel{run, 0, 0};
}

struct Chooser {
  std::string_view name;
  Choice (*choose)(const Request&);
};

constexpr Chooser kOnFloats[] = {
    {"fc", Fc},
    {"fused_fc_elementwise_layernorm", FcAddLayerNorm},
    {"matmul", MatMul},
    {"conv", [](const Request& r) { return ConvKernel(r.call, r.shape, r.threads); }},
    {"softmax", Softmax},
    {"layer_norm", LayerNorm},
    {"gelu", Gelu},
    {"scale", Scale},
    {"relu", Unary<UnaryOp::kRelu>},
    {"silu", Unary<UnaryOp::kSilu>},
    {"sigmoid", Unary<UnaryOp::kSigmoid>},
    {"tanh", Unary<UnaryOp::kTanh>},
    {"exp", Unary<UnaryOp::kExp>},
    {"erf", Unary<UnaryOp::kErf>},
    {"elementwise_add", Binary<BinaryOp::kAdd>},
    {"elementwise_sub", Binary<BinaryOp::kSub>},
    {"elementwise_mul", Binary<BinaryOp::kMul>},
    {"elementwise_div", Binary<BinaryOp::kDiv>},
};

}  // namespace

std::optional<Kernel> ChooseKernel(const OpCall& call, std::span<const Type> results, WeightCache& weights,
                                   int threads) {
  const Ints shape = *results[0].StaticShape();
  const int64_t size = Product(shape), columns = shape.empty() ? 1 : shape.back();
  if (size == 0) return std::nullopt;
  const Request request{call, results, weights, threads, shape, size, columns, size / columns};
  const std::string& op = call.def.name();
  if (IsStridedWindow(op)) return Windows(request);
  if (op == "embedding") return Embedding(request);
  const std::span<const Chooser> choosers(kOnFloats);
  const Chooser* chooser = FindNamed(choosers, op);
  const auto is_float = [](const OpCall::Operand& operand) {
    return !operand.type || operand.type->dtype == DType::kF32;
  };
  return chooser && std::ranges::all_of(call.operands, is_float) ? chooser->choose(request) : std::nullopt;
}

}  // namespace graphfuse
