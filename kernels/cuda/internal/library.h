// cuBLASLt, loaded at run time so that a program starts where it is absent.
#pragma once

#include <cublasLt.h>

#include <mutex>

#include "absl/status/status.h"

// clang-format off
#define GF_CUBLASLT_CALLS(X)                                                                                    \
  X(Create) X(Destroy) X(GetStatusString) X(Matmul) X(MatmulAlgoGetHeuristic) X(MatmulDescInit_internal)        \
  X(MatmulDescSetAttribute) X(MatrixLayoutInit_internal) X(MatrixLayoutSetAttribute)                            \
  X(MatmulPreferenceInit_internal) X(MatmulPreferenceSetAttribute)
// clang-format on

namespace graphfuse::kernels::cuda {

class Library {
 public:
  ~Library();

  // The members are valid once this has succeeded. Safe from several threads.
  absl::Status Load();
  absl::Status ToStatus(cublasStatus_t status) const;

  cublasLtHandle_t handle = nullptr;
#define GF_DECLARE(name) decltype(&cublasLt##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  GF_CUBLASLT_CALLS(GF_DECLARE)
#undef GF_DECLARE

 private:
  absl::Status Open();

  std::once_flag opened_;
  absl::Status status_;
};

}  // namespace graphfuse::kernels::cuda
