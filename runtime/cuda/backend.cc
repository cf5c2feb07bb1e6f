#include "graphfuse/runtime/cuda/backend.h"

#include "graphfuse/runtime/cuda/binder.h"
#include "graphfuse/runtime/cuda/graph_plan.h"

namespace graphfuse {
namespace cuda {
namespace {

absl::Status Check(cudaError_t error) { return gpu::ToStatus(error, "starting"); }

class CudaBackend : public Backend {
 public:
  absl::Status Open(Precision precision) {
    card_.precision = precision;
    GF_ASSIGN_OR_RETURN(card_.device, gpu::Device::Current());
    GF_RETURN_IF_ERROR(Check(cudaGetDevice(&card_.ordinal)));
    cudaStream_t stream = nullptr;
    GF_RETURN_IF_ERROR(Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));
    card_.owned_stream.reset(stream, cudaStreamDestroy);
    for (auto* owner : {&card_.started, &card_.finished}) {
      cudaEvent_t event = nullptr;
      GF_RETURN_IF_ERROR(Check(cudaEventCreate(&event)));
      owner->reset(event, cudaEventDestroy);
    }
    GF_ASSIGN_OR_RETURN(card_.stray_flag, AllocatePinned(sizeof(int)));
    *card_.stray() = 0;
    return absl::OkStatus();
  }

  absl::StatusOr<Kernel> Choose(const OpCall& call, std::span<const DType> stored,
                                std::span<const Type> results) override {
    const std::string& op = call.def.name();
    std::vector<DType> dtypes;
    for (const Type& result : results) dtypes.push_back(result.dtype);
    for (const OpCall::Operand& operand : call.operands) {
      if (operand.type != nullptr) dtypes.push_back(operand.type->dtype);
    }
    if (const auto odd = std::ranges::find(dtypes, std::optional<gpu::Element>(), ElementOf); odd != dtypes.end())
      return Unsupported("there is no CUDA kernel for {} on {}", op, NameOf(*odd));
    GF_RETURN_IF_ERROR(Check(cudaSetDevice(card_.ordinal)));
    const auto is_empty = [](const Type& type) { return Product(*type.shape).Is(0); };
    if (std::ranges::all_of(results, is_empty)) return Binder(card_, call, stored, results).Finish();
    for (const auto bind : {BindProduct, BindFused, BindGeneral}) {
      Binder binder(card_, call, stored, results);
      if ((bind == BindGeneral || IsFloat(results[0].dtype)) && bind(binder)) return std::move(binder).Finish();
    }
    if (call.def.is_composite()) return Kernel();
    return Unsupported("there is no CUDA kernel for this {}", op);
  }

  bool Decomposes(const OpCall& /*call*/) const override { return true; }
  absl::StatusOr<std::unique_ptr<BoundPlan>> Bind(Plan plan) override { return MakeGraphPlan(std::move(plan), card_); }
  std::optional<double> device_milliseconds() const override { return card_.milliseconds; }

 private:
  Card card_;
};

}  // namespace
}  // namespace cuda

absl::StatusOr<std::unique_ptr<Backend>> MakeCudaBackend(Precision precision) {
  auto backend = std::make_unique<cuda::CudaBackend>();
  GF_RETURN_IF_ERROR(backend->Open(precision));
  return backend;
}

}  // namespace graphfuse
