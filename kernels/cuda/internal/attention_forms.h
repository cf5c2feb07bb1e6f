// The kernels behind Attention, for arguments that it has checked.
#pragma once

#include "graphfuse/kernels/cuda/attention.h"

namespace graphfuse::kernels::cuda {

inline constexpr int kAttentionTile = 64;  // The queries of a block, and the keys of a step.

absl::Status PlainAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream);
absl::Status MmaAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream);
absl::Status WgmmaAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
