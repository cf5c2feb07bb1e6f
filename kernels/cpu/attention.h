// Scaled dot-product attention in float32, without a matrix of scores.
#pragma once

#include <cstdint>
#include <limits>

#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// The strides, in elements, of a tensor [batch, heads, tokens, size] whose last axis is dense. So heads are read in
// place from [batch, tokens, heads * size], or from one tensor that holds Q, K and V. 0 broadcasts.
struct HeadStrides {
  int64_t batch = 0;
  int64_t head = 0;
  int64_t token = 0;
};

enum class MaskKind : uint8_t {
  kNone,
  kFloat,      // Added to the scores.
  kBoolAdds,   // One byte each. Where it is 0, `mask_value` is added to the score...
  kBoolFills,  // ...or takes its place.
};

// All sizes but `batch` and `queries` are positive.
struct AttentionParams {
  int64_t batch = 0;
  int64_t heads = 0;
  int64_t group = 1;  // Head h reads key and value head h / group.
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t key_size = 0;
  int64_t value_size = 0;
  HeadStrides q, k, v, y;
  float scale = 1;
  MaskKind mask_kind = MaskKind::kNone;
  HeadStrides mask;  // Of [batch, heads, queries, keys].
  int64_t mask_key_stride = 1;
  float mask_value = -std::numeric_limits<float>::infinity();
  bool causal = false;            // -inf is added where key j and query i have j > i + keys - queries.
  bool zero_nan_weights = false;  // As those of a row whose scores are all -inf.
};

struct AttentionArgs {
  const float* q = nullptr;
  const float* k = nullptr;
  const float* v = nullptr;
  const void* mask = nullptr;
  float* y = nullptr;        // Overlaps no other argument.
  float* scratch = nullptr;  // On a 64-byte boundary.
};

// The number of floats of scratch that Attention needs on a pool of `threads`. It grows with the keys, not the queries.
int64_t AttentionScratchSize(const AttentionParams& params, int threads);

// y = softmax(masked(scale * q * transpose(k))) * v. A weight below the least normal float counts as 0. Keys at either
// end that the mask is proved to weigh at 0 are skipped, which changes no result.
void Attention(const AttentionParams& params, const AttentionArgs& args, ThreadPool& pool);

}  // namespace graphfuse::kernels
