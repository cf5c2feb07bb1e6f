// Attention in one pass, with no matrix of scores.
#pragma once

#include <limits>

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

// In elements. They let one kernel read heads that are apart, interleaved, or packed with the other operands.
struct HeadStrides {
  int64_t batch = 0, head = 0, token = 0;
};

// Floats of any type are added to the scores. Where a bool is false, `value` is added, or with `fills` takes the
// score's place.
struct AttentionMask {
  const void* data = nullptr;  // Or null.
  Element element = Element::kF32;
  HeadStrides strides;  // `token` is from query to query. Any stride may be 0.
  int64_t key_stride = 1;
  float value = -std::numeric_limits<float>::infinity();
  bool fills = false;
};

// y = softmax(scale * q * transpose(k), masked) * v, for each batch and head. Pointers need only their elements'
// alignment. The tensor cores serve halves from sm_80 on, if size == value_size <= 128 and all rows are aligned to 16
// bytes.
struct AttentionArgs {
  Element element = Element::kF32;
  int64_t batches = 0, heads = 0, queries = 0, keys = 0;
  int64_t size = 0, value_size = 0;  // Of a row of q and k, and of v and y. Rows are dense.
  int64_t group = 1;                 // Query head h reads head h / group of k and v.
  const void *q = nullptr, *k = nullptr, *v = nullptr;
  void* y = nullptr;
  HeadStrides q_strides, k_strides, v_strides, y_strides;
  float scale = 1;
  AttentionMask mask;
  bool causal = false;  // Query i sees the keys up to i + keys - queries.
  // A row whose scores are all -inf, or hold NaN or +inf, gives NaN, or with this zeros. Finite masks are ordinary.
  bool zeros_for_nan = false;
};

absl::Status Attention(const Device& device, const AttentionArgs& args, cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
