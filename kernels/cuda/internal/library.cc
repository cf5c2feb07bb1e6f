#include "graphfuse/kernels/cuda/internal/library.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"

namespace graphfuse::kernels::cuda {

Library::~Library() {
  if (handle != nullptr) Destroy(handle);
}

absl::Status Library::Load() {
  std::call_once(opened_, [&] { status_ = Open(); });
  return status_;
}

absl::Status Library::Open() {
  const auto failure = [] { return absl::UnimplementedError(absl::StrCat("cannot load cuBLASLt: ", dlerror())); };
  void* file = dlopen(absl::StrCat("libcublasLt.so.", CUBLAS_VER_MAJOR).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (file == nullptr) return failure();
#define GF_FIND(name)                                                       \
  (name) = reinterpret_cast<decltype(name)>(dlsym(file, "cublasLt" #name)); \
  if ((name) == nullptr) return failure();
  GF_CUBLASLT_CALLS(GF_FIND)
#undef GF_FIND
  return ToStatus(Create(&handle));
}

absl::Status Library::ToStatus(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cuBLASLt: ", GetStatusString(status)));
}

}  // namespace graphfuse::kernels::cuda
