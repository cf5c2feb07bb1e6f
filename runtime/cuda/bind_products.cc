// fc, matmul and convolution.
#include "graphfuse/kernels/cuda/fc.h"
#include "graphfuse/kernels/cuda/matmul.h"
#include "graphfuse/ops/matmul.h"
#include "graphfuse/ops/sliding.h"
#include "graphfuse/runtime/cuda/epilogue.h"

namespace graphfuse::cuda {
namespace {

// Fills in what the precision decides.
void AddFc(Binder& b, gpu::FcParams params, Place x, Place y, Place skip = {}, Place sum = {}) {
  params.element = b.Reduced(), params.tf32 = b.card().precision == Precision::kTf32;
  if (!b.ok()) return;
  const gpu::Fc fc = b.Keep(gpu::Fc::Prepare(b.card().device, params));
  b.Add(
      [=, workspace = b.Workspace(fc.workspace_bytes())](const gpu::Device&, const KernelArgs& a, cudaStream_t stream) {
        return fc.Run({x.At(a), skip.At(a), y.At(a), sum.At(a), workspace.At(a)}, stream);
      });
}

// For the operands x, w, bias and skip, and with `normalizes` gamma and beta.
bool Fc(Binder& b, bool transposed, std::string_view activation, bool normalizes) {
  if (!b.IsConstant(1) || !AreConstantRows(b, {2, 4, 5}) || !ActivationNamed(activation)) return false;
  const int64_t depth = b.ShapeOf(1)[transposed];
  // A skip that broadcasts the product itself is left to the parts.
  if (b.ShapeOf(1)[!transposed] != b.columns() || b.SizeOf(0) != b.rows() * depth) return false;
  const gpu::Element element = b.Reduced();
  const Binder::Repeating skip = b.Repeated(3, element, b.shape());
  AddFc(b,
        {.rows = b.rows(),
         .depth = depth,
         .columns = b.columns(),
         .weights = b.Constant(b.call().data(1), element, !transposed).fixed,
         .bias = b.Operand(2, element).fixed,
         .activation = *ActivationNamed(activation),
         .skip_rows = skip.count / b.columns(),
         .norm = normalizes ? std::optional(NormOf(b, 4, element)) : std::nullopt},
        b.Operand(0, element), b.Result(element), skip.place, b.Result(element, 1));
  return true;
}

// An operand whose matrices are evenly spaced, and that spacing.
std::pair<Place, int64_t> Batches(Binder& b, int i, const Ints& offsets) {
  const int64_t stride = offsets.size() > 1 ? offsets[1] : 0;
  const auto is_uneven = [&](int64_t before, int64_t after) { return after - before != stride; };
  if (std::ranges::adjacent_find(offsets, is_uneven) == offsets.end()) return {b.Operand(i, b.Reduced()), stride};
  Ints shape = b.shape();
  const Ints own = b.ShapeOf(i);
  std::copy_n(own.end() - 2, 2, shape.end() - 2);
  return {b.Broadcast(i, b.Reduced(), shape), shape.end()[-2] * shape.back()};
}

bool MatMul(Binder& b) {
  const MatMulGeometry g = GeometryOfMatMul(b.call());
  const auto alpha = static_cast<float>(b.call().Attr<double>("alpha"));
  if (b.call().type(1).rank() == 2 && !g.transpose_x && alpha == 1 && Fc(b, g.transpose_y, "", false)) return true;
  const std::pair x = Batches(b, 0, g.x_offsets), y = Batches(b, 1, g.y_offsets);
  const gpu::BatchMatMul matmul = b.Keep(gpu::BatchMatMul::Prepare(
      b.card().device, {b.Reduced(), b.card().precision == Precision::kTf32, g.m, g.k, g.n, g.transpose_x,
                        g.transpose_y, alpha, nullptr, std::ssize(g.x_offsets), x.second, y.second}));
  if (!b.ok()) return true;
  b.Add([=, out = b.Result(b.Reduced()), workspace = b.Workspace(matmul.workspace_bytes())](
            const gpu::Device&, const KernelArgs& a, cudaStream_t stream) {
    return matmul.Run(x.first.At(a), y.first.At(a), out.At(a), workspace.At(a), stream);
  });
  return true;
}

// As a product with the unfolded windows, which suits the few convolutions at the start of an encoder.
bool Conv(Binder& b) {
  const OpCall& call = b.call();
  if (call.Flag("channels_last") || call.Int("groups") != 1 || !b.IsConstant(1) || (call.has(2) && !b.IsConstant(2)))
    return false;
  const gpu::Element element = b.Reduced();
  const Ints filter = b.ShapeOf(1), image = b.ShapeOf(0);
  const std::vector<Sliding> slidings = *SlidingsOf(call, Ints(filter.begin() + 2, filter.end()));
  Ints padded = image;
  for (size_t i = 2; const Sliding& s : slidings)
    padded[i++] += s.before.value() + std::max<int64_t>(s.after.value(), 0);
  const Ints strides = StridesOf(padded);
  Ints dims = {image[0], image[1]}, steps = {strides[0], strides[1]};
  int64_t corner = 0;
  for (size_t i = 2; const Sliding& s : slidings) {
    dims.insert(dims.begin() + i - 1, s.output.value()), steps.insert(steps.begin() + i - 1, s.stride * strides[i]);
    dims.push_back(s.window), steps.push_back(s.dilation * strides[i]);
    corner += s.before.value() * strides[i++];
  }
  Place source = b.Operand(0);
  if (padded != image) {
    const Place whole = b.Scratch(element, Product(padded));
    b.AddMap(gpu::MapOp::kCopy, {Product(padded)}, {whole, {1}}, {{b.Constant(Tensor::Scalar(0.f), element), {0}}});
    b.AddMap(gpu::MapOp::kCopy, image, {whole + corner, strides}, {{source, StridesOf(image)}});
    source = whole;
  }
  const int64_t channels = filter[0], positions = b.size() / image[0] / channels;
  const Place windows = b.Scratch(element, Product(dims)), product = b.Scratch(element, b.size());
  b.AddMap(gpu::MapOp::kCopy, dims, {windows, StridesOf(dims)}, {{source, steps}});
  AddFc(b,
        {.rows = image[0] * positions,
         .depth = Product(filter) / channels,
         .columns = channels,
         .weights = b.Operand(1, element).fixed,
         .bias = b.Operand(2, element).fixed},
        windows, product);
  const Ints result = {image[0], channels, positions};
  b.AddMap(gpu::MapOp::kCopy, result, {b.Result(element), StridesOf(result)},
           {{product, {positions * channels, 1, channels}}});
  return true;
}

}  // namespace

bool BindProduct(Binder& b) {
  const OpCall& call = b.call();
  const std::string& op = call.def.name();
  if (op == "fc")
    return !call.Flag("padding_weights") && Fc(b, call.Flag("transpose_w"), call.Text("activation_type"), false);
  if (op == "fused_fc_elementwise_layernorm") return Fc(b, false, call.Text("activation_type"), true);
  return op == "matmul" ? MatMul(b) : op == "conv" && Conv(b);
}

}  // namespace graphfuse::cuda
