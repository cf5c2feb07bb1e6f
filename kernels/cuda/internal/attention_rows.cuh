// What the attention kernels share: which rows a block owns, the mask, and the running softmax.
#pragma once

#include "graphfuse/kernels/cuda/internal/attention_forms.h"
#include "graphfuse/kernels/cuda/internal/common.cuh"

namespace graphfuse::kernels::cuda {

struct AttentionBlock {
  static unsigned CountFor(const AttentionArgs& a) { return a.batches * a.heads * CeilDiv(a.queries, kAttentionTile); }

  __device__ explicit AttentionBlock(const AttentionArgs& a) : queries(a.queries), keys(a.keys) {
    const unsigned tiles = (queries + kAttentionTile - 1) / kAttentionTile, heads = a.heads;
    // The last queries come first: with a causal mask they have the most work.
    first_query = (tiles - 1 - blockIdx.x % tiles) * kAttentionTile;
    head = blockIdx.x / tiles % heads, batch = blockIdx.x / tiles / heads;
    key_head = head / static_cast<unsigned>(a.group);
    end_key = a.causal ? min(keys, LastKey(first_query) + kAttentionTile) : keys;
  }

  template <typename T>
  __device__ T* HeadOf(const void* data, const HeadStrides& strides, int which) const {
    return static_cast<T*>(const_cast<void*>(data)) + batch * strides.batch + which * strides.head;
  }
  __device__ int LastKey(int query) const { return query + keys - queries; }

  // `element` is the mask's. Tokens beyond the ends read the last.
  __device__ float Masked(const AttentionMask& m, Element element, int query, int key, float score) const {
    const int64_t row = batch * m.strides.batch + head * m.strides.head + min(query, queries - 1) * m.strides.token;
    const float held = LoadAs<float>(m.data, element, row + min(key, keys - 1) * m.key_stride);
    return element != Element::kBool ? score + held : held != 0 ? score : m.fills ? m.value : score + m.value;
  }

  int queries, keys, first_query, end_key;
  int batch, head, key_head;
};

// A score as a power of 2. Huge ones keep their order instead of overflowing, which is all that a softmax sees of them.
__device__ inline float InBaseTwo(float score) { return fmaf(fminf(fmaxf(score, -1e30f), 1e30f), kLog2E - 1, score); }

// The softmax of one row, whose scores are in base 2, come in steps and are spread over kLanes lanes.
template <int kLanes>
class RunningSoftmax {
 public:
  // Turns this lane's `score(0)` to `score(kCount - 1)` into weights. Returns the factor for what came before.
  template <int kCount, typename Score>
  __device__ float Step(Score score) {
    float peak = peak_;
    GF_FOR (i, kCount) peak = fmaxf(peak, score(i));
    peak = LaneMax<kLanes>(peak);
    const float base = peak == -kInfinity ? 0 : peak, factor = Exp2(peak_ - base);
    peak_ = peak;
    total_ *= factor;
    GF_FOR (i, kCount) total_ += score(i) = Exp2(score(i) - base);
    return factor;
  }

  // Gives the function from a weighted sum of values to the result.
  __device__ auto Finish(bool zeros_for_nan) const {
    const float total = LaneSum<kLanes>(total_), factor = __fdividef(1, total);
    const bool zeros = zeros_for_nan && !(total > 0);
    return [=](float sum) { return zeros ? 0 : sum * factor; };
  }

 private:
  float peak_ = -kInfinity, total_ = 0;
};

}  // namespace graphfuse::kernels::cuda
