#include "graphfuse/kernels/cuda/matmul.h"

#include "graphfuse/kernels/cuda/internal/checks.h"
#include "graphfuse/kernels/cuda/internal/library.h"

namespace graphfuse::kernels::cuda {

// cuBLASLt stores matrices by columns, so it computes transpose(y) = transpose(b) * transpose(a).
struct BatchMatMul::Prepared {
  absl::Status Describe();
  bool is_empty() const { return params.rows == 0 || params.columns == 0 || params.batches == 0; }

  std::shared_ptr<Library> library;
  BatchMatMulParams params;
  cublasLtMatmulDescOpaque_t product;
  cublasLtMatrixLayoutOpaque_t a, b, y;
  cublasLtMatmulHeuristicResult_t choice;
};

absl::Status BatchMatMul::Prepared::Describe() {
  const Library& lt = *library;
  const BatchMatMulParams& p = params;
  absl::Status status;
  const auto check = [&](cublasStatus_t result) { status.Update(lt.ToStatus(result)); };
  const auto setter = [&](auto call, auto* descriptor) {
    return [=](auto attribute, auto value) { check(call(descriptor, attribute, &value, sizeof value)); };
  };

  const bool tf32 = p.tf32 && p.element == Element::kF32;
  check(lt.MatmulDescInit_internal(&product, sizeof product, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                                   CUDA_R_32F));
  const auto set = setter(lt.MatmulDescSetAttribute, &product);
  set(CUBLASLT_MATMUL_DESC_TRANSA, p.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, p.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (p.bias != nullptr) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias);
  }

  cublasLtMatmulPreferenceOpaque_t preference;
  check(lt.MatmulPreferenceInit_internal(&preference, sizeof preference));
  const auto prefer = setter(lt.MatmulPreferenceSetAttribute, &preference);
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{32} << 20);
  // The other schemes add the parts of a split sum in the output's precision.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto operand : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                             CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    prefer(operand, uint32_t{16});

  const cudaDataType type = p.element == Element::kF16    ? CUDA_R_16F
                            : p.element == Element::kBF16 ? CUDA_R_16BF
                                                          : CUDA_R_32F;
  const auto lay_out = [&](cublasLtMatrixLayoutOpaque_t& layout, int64_t rows, int64_t columns, bool transposed,
                           int64_t stride) {
    if (transposed) std::swap(rows, columns);
    check(lt.MatrixLayoutInit_internal(&layout, sizeof layout, type, columns, rows, std::max<int64_t>(columns, 1)));
    const auto set_layout = setter(lt.MatrixLayoutSetAttribute, &layout);
    set_layout(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(p.batches));
    set_layout(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, p.batches > 1 ? stride : 0);
  };
  lay_out(a, p.rows, p.depth, p.transpose_a, p.a_stride);
  lay_out(b, p.depth, p.columns, p.transpose_b, p.b_stride);
  lay_out(y, p.rows, p.columns, false, p.rows * p.columns);
  GF_CUDA_RETURN_IF_ERROR(status);

  int found = 0;
  check(lt.MatmulAlgoGetHeuristic(lt.handle, &product, &b, &a, &y, &y, &preference, 1, &choice, &found));
  return status.ok() && found > 0 ? status : absl::UnimplementedError("cuBLASLt has no such product on this card");
}

absl::StatusOr<BatchMatMul> BatchMatMul::Prepare(const Device& device, const BatchMatMulParams& params) {
  GF_CUDA_RETURN_IF_ERROR(CheckFloat(params.element));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({params.rows, params.depth, params.columns, params.batches}));
  GF_CUDA_RETURN_IF_ERROR(CheckPointers({}, {params.bias}));
  if (params.depth == 0 && params.bias != nullptr) return absl::InvalidArgumentError("a bias needs a depth");
  BatchMatMul matmul;
  matmul.prepared_ = std::make_shared<Prepared>(Prepared{device.library, params});
  if (matmul.prepared_->is_empty() || params.depth == 0) return matmul;
  GF_CUDA_RETURN_IF_ERROR(device.library->Load());
  GF_CUDA_RETURN_IF_ERROR(matmul.prepared_->Describe());
  return matmul;
}

size_t BatchMatMul::workspace_bytes() const { return prepared_->choice.workspaceSize; }

absl::Status BatchMatMul::Run(const void* a, const void* b, void* y, void* workspace, cudaStream_t stream) const {
  Prepared& m = *prepared_;
  const BatchMatMulParams& p = m.params;
  if (m.is_empty()) return absl::OkStatus();
  if (p.depth == 0)
    return ToStatus(cudaMemsetAsync(y, 0, p.batches * p.rows * p.columns * SizeOf(p.element), stream), "matmul");
  GF_CUDA_RETURN_IF_ERROR(CheckPointers({a, b, y}));
  const float beta = 0;
  return m.library->ToStatus(m.library->Matmul(m.library->handle, &m.product, &p.alpha, b, &m.b, a, &m.a, &beta, y,
                                               &m.y, y, &m.y, &m.choice.algo, workspace, workspace_bytes(), stream));
}

}  // namespace graphfuse::kernels::cuda
