#include "graphfuse/kernels/cuda/fc.h"

#include "absl/strings/str_cat.h"
#include "graphfuse/kernels/cuda/activation.h"
#include "graphfuse/kernels/cuda/internal/checks.h"
#include "graphfuse/kernels/cuda/internal/products.h"
#include "graphfuse/kernels/cuda/matmul.h"

namespace graphfuse::kernels::cuda {
namespace {

absl::Status Check(const FcParams& p) {
  GF_CUDA_RETURN_IF_ERROR(CheckFloat(p.element));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({p.rows, p.depth, p.columns, p.skip_rows}));
  if (p.norm && p.activation > Activation::kRelu)
    return absl::InvalidArgumentError("the only activation before a norm is relu");
  if (p.depth > 0 && p.columns > 0) GF_CUDA_RETURN_IF_ERROR(CheckPointers({p.weights}));
  return CheckPointers({}, {p.bias, p.norm ? p.norm->gamma : nullptr, p.norm ? p.norm->beta : nullptr});
}

}  // namespace

std::string FcDesign::ToString() const {
  const char* launches = one_launch ? "one launch" : "two launches";
  if (product == Product::kLibrary) return absl::StrCat("cuBLASLt, ", launches);
  std::string text = absl::StrCat(product == Product::kTiles ? "tiles " : "few rows ", tile_rows, "x", tile_columns,
                                  "x", tile_depth, alternating ? " alternating, " : ", ");
  if (cluster > 1) absl::StrAppend(&text, "cluster ", cluster, shares_x ? " sharing x, " : ", ");
  if (shared_kilobytes > 0) absl::StrAppend(&text, shared_kilobytes, " KB, ");
  if (parts > 0) absl::StrAppend(&text, "parts ", parts, ", ");
  return text + launches;
}

absl::StatusOr<Fc> Fc::Prepare(const Device& device, const FcParams& params) {
  GF_CUDA_RETURN_IF_ERROR(Check(params));
  absl::StatusOr<Fc> fc;
  for (const FcDesign& design : Designs(device, params)) {
    fc = Prepare(device, params, design);
    if (!absl::IsUnimplemented(fc.status())) break;
  }
  return fc;
}

absl::StatusOr<Fc> Fc::Prepare(const Device& device, const FcParams& params, const FcDesign& design) {
  GF_CUDA_RETURN_IF_ERROR(Check(params));
  Fc fc;
  fc.device_ = device, fc.params_ = params, fc.design_ = design;
  FcParams first = params;
  if (!design.one_launch) {
    first.bias = nullptr, first.activation = Activation::kNone, first.skip_rows = 0, first.norm.reset();
  }
  if (design.product == FcDesign::Product::kLibrary) {
    const absl::StatusOr<BatchMatMul> matmul = BatchMatMul::Prepare(device, {.element = first.element,
                                                                             .tf32 = first.tf32,
                                                                             .rows = first.rows,
                                                                             .depth = first.depth,
                                                                             .columns = first.columns,
                                                                             .transpose_b = true,
                                                                             .bias = first.bias});
    GF_CUDA_RETURN_IF_ERROR(matmul.status());
    fc.workspace_bytes_ = matmul->workspace_bytes();
    fc.product_ = [matmul = *matmul, weights = first.weights](const FcArgs& args, cudaStream_t stream) {
      return matmul.Run(args.x, weights, args.y, args.workspace, stream);
    };
    return fc;
  }
  const auto prepare = design.product == FcDesign::Product::kFewRows ? PrepareFewRows
                       : first.norm                                  ? PrepareNormTiles
                                                                     : PreparePlainTiles;
  absl::StatusOr<ProductLaunch> product = prepare(device, first, design);
  GF_CUDA_RETURN_IF_ERROR(product.status());
  fc.workspace_bytes_ = design.parts * params.rows * params.columns * sizeof(float);
  fc.product_ = *std::move(product);
  return fc;
}

absl::Status Fc::Run(const FcArgs& args, cudaStream_t stream) const {
  if (params_.rows == 0 || params_.columns == 0) return absl::OkStatus();
  GF_CUDA_RETURN_IF_ERROR(CheckPointers({params_.depth > 0 ? args.x : args.y, args.y}, {args.skip, args.sum}));
  if ((args.skip != nullptr) != (params_.skip_rows > 0) || (args.sum != nullptr && !params_.norm))
    return absl::InvalidArgumentError("the skip or the sum is not as prepared");
  if (workspace_bytes_ > 0) GF_CUDA_RETURN_IF_ERROR(CheckPointers({args.workspace}));
  if (design_.one_launch) return product_(args, stream);
  // The product sees the skip only so that it may fetch it into L2.
  void* product = design_.parts > 0 ? args.workspace : args.y;
  const void* whole_skip = params_.skip_rows == params_.rows ? args.skip : nullptr;
  GF_CUDA_RETURN_IF_ERROR(
      product_({.x = args.x, .skip = whole_skip, .y = product, .workspace = args.workspace}, stream));
  return Finish(product, args, stream);
}

absl::Status Fc::Finish(const void* product, const FcArgs& args, cudaStream_t stream) const {
  const FcParams& p = params_;
  if (!p.norm) {
    return BiasActivation(
        device_, {p.element, p.rows, p.columns, product, p.bias, p.activation, args.skip, p.skip_rows, args.y}, stream);
  }
  const bool relu = p.activation == Activation::kRelu;
  const NormArgs norm{p.element, p.rows, p.columns, p.bias, relu, args.skip, p.skip_rows, *p.norm, args.y, args.sum};
  return design_.parts > 0 ? NormalizeParts(device_, static_cast<const float*>(product), design_.parts, norm, stream)
                           : Normalize(device_, product, norm, stream);
}

}  // namespace graphfuse::kernels::cuda
