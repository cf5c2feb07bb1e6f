// Takes the place of this folder in a build without nvcc.
#include "graphfuse/runtime/cuda/backend.h"

namespace graphfuse {

absl::StatusOr<std::unique_ptr<Backend>> MakeCudaBackend(Precision /*precision*/) {
  return Unsupported("this graphfuse was built without CUDA");
}

}  // namespace graphfuse
