// Attention without tensor cores: for float32, for sm_75, and for any sizes and alignment.
#include "graphfuse/kernels/cuda/internal/attention_rows.cuh"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int kTile = kAttentionTile, kThreads = 256, kPitch = kTile + 4, kDepth = kTile / 2;
using Rows = float[kPitch];

// A thread's 4 x 4 sums gain transpose(a) * b over `depth` rows of both.
__device__ void AddProducts(const Rows* a, const Rows* b, int depth, float (&sums)[4][4]) {
#pragma unroll 8
  for (int d = 0; d < depth; ++d) {
    const auto left = Vector<float, 4>::Load(a[d], threadIdx.x / 16 * 4),
               right = Vector<float, 4>::Load(b[d], threadIdx.x % 16 * 4);
    GF_FOR (i, 4)
      GF_FOR (j, 4) sums[i][j] += left[i] * right[j];
  }
}

// blockIdx.y picks kTile columns of v.
template <typename T>
__global__ __launch_bounds__(kThreads) void PlainAttentionKernel(const AttentionArgs a) {
  // q and k take turns with v in `operands`.
  __shared__ __align__(16) Rows operands[kTile], weights[kTile];
  LetNextKernelStart();
  const AttentionBlock block(a);
  const T *q = block.HeadOf<T>(a.q, a.q_strides, block.head), *k = block.HeadOf<T>(a.k, a.k_strides, block.key_head),
          *v = block.HeadOf<T>(a.v, a.v_strides, block.key_head);
  const auto element = [](const T* matrix, int64_t pitch, int row, int rows, int column, int64_t columns) {
    return Vector<T, 1>::LoadIfAny(row < rows && column < columns ? matrix : nullptr, row * pitch + column)[0];
  };
  const int row = threadIdx.x / 16 * 4, column = threadIdx.x % 16 * 4, first_value = blockIdx.y * kTile;
  WaitForInputs();

  RunningSoftmax<16> softmax[4];
  float mixed[4][4] = {};
  for (int first_key = 0; first_key < block.end_key; first_key += kTile) {
    float scores[4][4] = {};
    for (int first = 0; first < a.size; first += kDepth) {
      __syncthreads();
      GF_FOR (i, kTile * kDepth / kThreads) {
        // Eight columns of four tokens at once touch each bank once.
        const int d = threadIdx.x % 8 + i % 4 * 8, token = threadIdx.x / 8 + i / 4 * 32;
        operands[d][token] = element(q, a.q_strides.token, block.first_query + token, block.queries, first + d, a.size);
        operands[kDepth + d][token] = element(k, a.k_strides.token, first_key + token, block.keys, first + d, a.size);
      }
      __syncthreads();
      AddProducts(operands, operands + kDepth, kDepth, scores);
    }
    GF_FOR (i, 4) {
      const int query = block.first_query + row + i;
      GF_FOR (j, 4) {
        const int key = first_key + column + j;
        float& score = scores[i][j] *= a.scale;
        if (a.mask.data != nullptr) score = block.Masked(a.mask, a.mask.element, query, key, score);
        score = key >= block.keys || (a.causal && key > block.LastKey(query)) ? -kInfinity : InBaseTwo(score);
      }
      const float factor = softmax[i].Step<4>([&](int j) -> float& { return scores[i][j]; });
      GF_FOR (j, 4) mixed[i][j] *= factor;
    }
    __syncthreads();
    GF_FOR (j, 4)
      Vector<float, 4>::Store(weights[column + j], row, {scores[0][j], scores[1][j], scores[2][j], scores[3][j]});
    GF_FOR (i, kTile * kTile / kThreads) {
      const int d = threadIdx.x % kTile, token = threadIdx.x / kTile + i * (kThreads / kTile);
      operands[token][d] = element(v, a.v_strides.token, first_key + token, block.keys, first_value + d, a.value_size);
    }
    __syncthreads();
    AddProducts(weights, operands, kTile, mixed);
  }
  T* y = block.HeadOf<T>(a.y, a.y_strides, block.head);
  GF_FOR (i, 4) {
    const auto finish = softmax[i].Finish(a.zeros_for_nan);
    const int query = block.first_query + row + i;
    GF_FOR (j, 4)
      if (const int d = first_value + column + j; query < block.queries && d < a.value_size)
        y[query * a.y_strides.token + d] = finish(mixed[i][j]);
  }
}

}  // namespace

absl::Status PlainAttention(const Device& device, const AttentionArgs& args, cudaStream_t stream) {
  const Grid grid{dim3(AttentionBlock::CountFor(args), CeilDiv(args.value_size, kTile)), kThreads};
  return VisitFloat(args.element,
                    [&]<typename T>(T) { return Launch(device, PlainAttentionKernel<T>, grid, stream, args); });
}

}  // namespace graphfuse::kernels::cuda
