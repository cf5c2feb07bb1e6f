#include "graphfuse/kernels/cuda/attention.h"

#include "graphfuse/kernels/cuda/internal/attention_forms.h"
#include "graphfuse/kernels/cuda/internal/checks.h"

namespace graphfuse::kernels::cuda {

absl::Status Attention(const Device& device, const AttentionArgs& args, cudaStream_t stream) {
  AttentionArgs a = args;
  GF_CUDA_RETURN_IF_ERROR(CheckFloat(a.element));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.batches, a.heads, a.queries, a.keys, a.size, a.value_size, a.group - 1}));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.batches * a.heads}));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.batches * a.heads * CeilDiv(a.queries, kAttentionTile)}));
  if (a.heads % a.group != 0) return absl::InvalidArgumentError("the heads do not make whole groups");
  if (a.mask.element != Element::kBool) GF_CUDA_RETURN_IF_ERROR(CheckFloat(a.mask.element));
  if (a.batches * a.heads == 0 || a.queries == 0 || a.value_size == 0) return absl::OkStatus();
  if (a.y == nullptr || (a.keys > 0 && (a.v == nullptr || (a.size > 0 && (a.q == nullptr || a.k == nullptr)))))
    return absl::InvalidArgumentError("a required pointer is null");
  a.zeros_for_nan |= a.keys == 0;  // An empty sum.
  a.mask.fills &= a.mask.element == Element::kBool;

  bool tiled = IsHalf(a.element) && device.capability >= 80 && a.keys > 0 && a.size == a.value_size &&
               a.size % 8 == 0 && a.size <= 128 && AreAligned({a.q, a.k, a.v, a.y});
  for (const HeadStrides& s : {a.q_strides, a.k_strides, a.v_strides, a.y_strides})
    tiled &= (s.batch | s.head | s.token) % 8 == 0;
  return (!tiled ? PlainAttention : device.is_hopper() ? WgmmaAttention : MmaAttention)(device, a, stream);
}

}  // namespace graphfuse::kernels::cuda
