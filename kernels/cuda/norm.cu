#include "graphfuse/kernels/cuda/norm.h"

#include "graphfuse/kernels/cuda/internal/ids.cuh"

namespace graphfuse::kernels::cuda {
namespace {

__device__ int Wrapped(int row, int64_t rows) { return row < rows ? row : row % static_cast<int>(rows); }

// A source of x reads kSize elements at each of kChunks columns of a row, and starts its loads before it uses any.

template <typename T>
struct Dense {
  template <int kChunks, int kSize>
  __device__ void Read(const NormArgs& a, int row, const int (&columns)[kChunks], float (&out)[kChunks][kSize]) const {
    Vector<T, kSize> loaded[kChunks];
    GF_FOR (c, kChunks) loaded[c] = Vector<T, kSize>::Load(x, row * a.columns + columns[c]);
    GF_FOR (c, kChunks)
      GF_FOR (i, kSize) out[c][i] = loaded[c][i];
  }
  const void* x;
};

struct Parts {
  template <int kSize>
  __device__ void Read(const NormArgs& a, int row, const int (&columns)[1], float (&out)[1][kSize]) const {
    Vector<float, kSize> loaded[kMaxParts];
    GF_FOR (p, kMaxParts)
      loaded[p] =
          Vector<float, kSize>::LoadIfAny(p < count ? parts : nullptr, (p * a.rows + row) * a.columns + columns[0]);
    GF_FOR (i, kSize) {
      out[0][i] = loaded[0][i];
      GF_FOR (p, kMaxParts - 1) out[0][i] += loaded[p + 1][i];
    }
  }
  const float* parts;
  int count;
};

template <typename T>
struct Lookups {
  template <int kChunks, int kSize>
  __device__ void Read(const NormArgs& a, int row, const int (&columns)[kChunks], float (&out)[kChunks][kSize]) const {
    int64_t ids[kMaxLookups] = {};
    GF_FOR (t, kMaxLookups)
      if (t == 0 || list[t].ids != nullptr) ids[t] = IdOf(list[t], row);
    // A row waits for its id and then for its table, so an earlier row fetches that into L2.
    if (kChunks > 1 && row >= rows_ahead) {
      if (const uint64_t id = IdOf(list[0], row - rows_ahead); id < list[0].table_rows)
        GF_FOR (c, kChunks) PrefetchToL2(static_cast<const T*>(list[0].table) + id * a.columns + columns[c]);
    }
    // One table at a time, to spare registers: the later ones are small, and come from the caches.
    GF_FOR (t, kMaxLookups)
      if (const Lookup& l = list[t]; t == 0 || l.ids != nullptr) {
        const int64_t id = ResolveId(ids[t], l.table_rows, l.padding < 0, l.padding, stray);
        const T* from = id < 0 ? nullptr : static_cast<const T*>(l.table) + id * a.columns;
        Vector<T, kSize> loaded[kChunks];
        GF_FOR (c, kChunks) loaded[c] = Vector<T, kSize>::LoadIfAny(from, columns[c]);
        GF_FOR (c, kChunks)
          GF_FOR (i, kSize) out[c][i] = t == 0 ? loaded[c][i] : out[c][i] + loaded[c][i];
      }
  }
  __device__ static int64_t IdOf(const Lookup& l, int row) {
    const int i = Wrapped(row, l.id_count);
    return l.id_element == Element::kI64 ? static_cast<const int64_t*>(l.ids)[i] : static_cast<const int*>(l.ids)[i];
  }

  Lookup list[kMaxLookups];
  int* stray;
  int rows_ahead;
};

// Over the blockDim.x threads of a row: 16, or whole warps. Each of a kernel's sums has a `slot` of its own.
__device__ float RowSum(float value, int slot) {
  __shared__ float warps[3][32];
  value = LaneSum<16>(value);
  if (blockDim.x == 16) return value;
  value += __shfl_xor_sync(~0u, value, 16);
  if (blockDim.x == 32) return value;
  const int lane = threadIdx.x % 32;
  if (lane == 0) warps[slot][threadIdx.x / 32] = value;
  __syncthreads();
  return LaneSum<32>(lane < blockDim.x / 32 ? warps[slot][lane] : 0);
}

// The mean of a row of which `for_each(f)` gives f this thread's elements, or 0 for rms.
template <typename ForEach>
__device__ float MeanOf(const NormArgs& a, ForEach for_each) {
  if (a.norm.rms) return 0;
  float total = 0;
  for_each([&](float x) { total += x; });
  return RowSum(total, 0) * __frcp_rn(static_cast<int>(a.columns));
}

// Maps an element, less the mean, to that over sqrt(variance + epsilon).
template <typename T>
class Standardizer {
 public:
  template <typename ForEach>
  __device__ Standardizer(const NormArgs& a, ForEach for_each_centred) {
    const float share = __frcp_rn(static_cast<int>(a.columns));
    float rest = 0, squares = 0;
    for_each_centred([&](float x) { rest += x, squares += x * x; });
    // What rounding took from a large mean shows only in float32.
    rest = std::is_same_v<T, float> && !a.norm.rms ? RowSum(rest, 1) * share : 0;
    scale_ = rsqrtf(Relu(RowSum(squares, 2) * share - rest * rest) + a.norm.epsilon);
    shift_ = -rest * scale_;
  }
  __device__ float operator()(float centred) const { return centred * scale_ + shift_; }

 private:
  float scale_, shift_;
};

// Holds a row in registers. Rows go last to first, since the last that the kernel before wrote are still in L2.
template <typename T, int kChunks, int kSize, typename Source>
__global__ __launch_bounds__(kChunks == 1 ? 1024 : 512) void NormalizeInRegisters(const Source source,
                                                                                  const NormArgs a) {
  using V = Vector<T, kSize>;
  LetNextKernelStart();
  const int wanted = static_cast<int>(a.rows) - 1 - static_cast<int>(blockIdx.x * blockDim.y + threadIdx.y);
  const int row = max(wanted, 0);
  int columns[kChunks];
  bool inside[kChunks];
  GF_FOR (c, kChunks) {
    columns[c] = (c * blockDim.x + threadIdx.x) * kSize;
    inside[c] = wanted >= 0 && columns[c] < static_cast<int>(a.columns);
    if (!inside[c]) columns[c] = 0;
  }
  // With one chunk there are few rows and latency decides, so constants come early. Otherwise registers are dearer.
  constexpr bool kEarly = kChunks == 1;
  const int64_t skip_offset = Wrapped(row, a.skip_rows) * a.columns;
  V bias, gamma, beta, skip[kChunks];
  const auto load_affine = [&](int column) {
    gamma = V::LoadOrOnes(a.norm.gamma, column), beta = V::LoadIfAny(a.norm.beta, column);
  };
  if constexpr (kEarly) {
    bias = V::LoadIfAny(a.bias, columns[0]);
    load_affine(columns[0]);
    if (a.skip != nullptr) PrefetchToL2(static_cast<const T*>(a.skip) + skip_offset + columns[0]);
  }
  WaitForInputs();

  float sum[kChunks][kSize];
  GF_FOR (c, kChunks) skip[c] = V::LoadIfAny(a.skip, skip_offset + columns[c]);
  source.Read(a, row, columns, sum);
  if (a.bias != nullptr)
    GF_FOR (c, kChunks) {
      if constexpr (!kEarly) bias = V::Load(a.bias, columns[c]);
      GF_FOR (i, kSize) sum[c][i] += bias[i];
    }
  if (a.relu)
    GF_FOR (c, kChunks)
      GF_FOR (i, kSize) sum[c][i] = Relu(sum[c][i]);
  if (a.skip != nullptr)
    GF_FOR (c, kChunks)
      GF_FOR (i, kSize) sum[c][i] += skip[c][i];
  const int64_t offset = row * a.columns;
  if (a.sum != nullptr)
    GF_FOR (c, kChunks)
      if (inside[c]) V::Store(a.sum, offset + columns[c], sum[c]);
  const auto for_each = [&](auto visit) {
    GF_FOR (c, kChunks)
      if (inside[c])
        GF_FOR (i, kSize) visit(sum[c][i]);
  };
  if (const float mean = MeanOf(a, for_each); !a.norm.rms)
    GF_FOR (c, kChunks)
      GF_FOR (i, kSize) sum[c][i] -= mean;
  const Standardizer<T> standardize(a, for_each);
  GF_FOR (c, kChunks) {
    if constexpr (!kEarly) load_affine(columns[c]);
    GF_FOR (i, kSize) sum[c][i] = standardize(sum[c][i]) * gamma[i] + beta[i];
    if (inside[c]) V::Store(a.y, offset + columns[c], sum[c]);
  }
}

// For rows of any length and alignment, which it reads three times.
template <typename T, typename Source>
__global__ void NormalizeInPasses(const Source source, const NormArgs a) {
  using V = Vector<T, 1>;
  LetNextKernelStart();
  WaitForInputs();
  const int row = blockIdx.x;
  const int64_t skip_offset = Wrapped(row, a.skip_rows) * a.columns;
  const auto sum_at = [&](int column) {
    float x[1][1];
    source.Read(a, row, {column}, x);
    const float shifted = x[0][0] + V::LoadIfAny(a.bias, column)[0];
    return (a.relu ? Relu(shifted) : shifted) + V::LoadIfAny(a.skip, skip_offset + column)[0];
  };
  const auto for_each = [&](auto visit) {
    for (int column = threadIdx.x; column < a.columns; column += blockDim.x) visit(sum_at(column));
  };
  const float mean = MeanOf(a, for_each);
  const Standardizer<T> standardize(a, [&](auto visit) { for_each([&](float x) { visit(x - mean); }); });
  for (int column = threadIdx.x; column < a.columns; column += blockDim.x) {
    const float sum = sum_at(column), gamma = V::LoadOrOnes(a.norm.gamma, column)[0];
    if (a.sum != nullptr) V::Store(a.sum, row * a.columns + column, {sum});
    V::Store(a.y, row * a.columns + column, {standardize(sum - mean) * gamma + V::LoadIfAny(a.norm.beta, column)[0]});
  }
}

template <typename T, typename Source>
absl::Status LaunchNorm(const Device& device, const Source& source, NormArgs a, cudaStream_t stream) {
  if (a.skip_rows == 0) a.skip_rows = a.rows;
  const auto launch = [&](auto kernel, int64_t lanes) {
    const int64_t rows_in_block = lanes <= 32 ? 128 / lanes : 1;
    return Launch(device, kernel, {dim3(CeilDiv(a.rows, rows_in_block)), dim3(lanes, rows_in_block)}, stream, source,
                  a);
  };
  constexpr int kSize = kWidest<T>;
  const int64_t vectors = a.columns / kSize;
  const bool fits_one_chunk = a.columns % 4 == 0 && a.columns <= 4 * 1024;
  if constexpr (!std::is_same_v<Source, Parts>) {
    const bool few_rows = a.rows <= 4 * device.multiprocessors;
    if (a.columns % kSize == 0 && vectors <= 4 * 512 && !(fits_one_chunk && few_rows)) {
      const int64_t lanes = vectors <= 48 ? 16 : RoundUp(CeilDiv(vectors, 4), 32), chunks = CeilDiv(vectors, lanes);
      return launch(chunks <= 2   ? NormalizeInRegisters<T, 2, kSize, Source>
                    : chunks == 3 ? NormalizeInRegisters<T, 3, kSize, Source>
                                  : NormalizeInRegisters<T, 4, kSize, Source>,
                    lanes);
    }
  }
  if (fits_one_chunk) return launch(NormalizeInRegisters<T, 1, 4, Source>, RoundUp(a.columns / 4, 32));
  return launch(NormalizeInPasses<T, Source>, a.columns <= 512 ? 64 : 256);
}

// `source_of(T())` gives the source.
template <typename SourceOf>
absl::Status CheckAndLaunch(const Device& device, const void* x, const NormArgs& a, cudaStream_t stream,
                            SourceOf source_of) {
  GF_CUDA_RETURN_IF_ERROR(CheckFloat(a.element));
  GF_CUDA_RETURN_IF_ERROR(CheckSizes({a.rows, a.columns, a.skip_rows}));
  if (a.rows == 0 || a.columns == 0) return absl::OkStatus();
  GF_CUDA_RETURN_IF_ERROR(CheckPointers({x, a.y}, {a.bias, a.skip, a.norm.gamma, a.norm.beta, a.sum}));
  return VisitFloat(a.element, [&](auto t) { return LaunchNorm<decltype(t)>(device, source_of(t), a, stream); });
}

}  // namespace

absl::Status Normalize(const Device& device, const void* x, const NormArgs& args, cudaStream_t stream) {
  return CheckAndLaunch(device, x, args, stream, [&](auto t) { return Dense<decltype(t)>{x}; });
}

absl::Status NormalizeParts(const Device& device, const float* parts, int count, const NormArgs& args,
                            cudaStream_t stream) {
  if (count < 1 || count > kMaxParts) return absl::InvalidArgumentError("there must be 1 to 8 parts");
  return CheckAndLaunch(device, parts, args, stream, [&](auto) { return Parts{parts, count}; });
}

absl::Status NormalizeLookups(const Device& device, std::span<const Lookup> lookups, int* stray, const NormArgs& args,
                              cudaStream_t stream) {
  if (lookups.empty() || lookups.size() > kMaxLookups)
    return absl::InvalidArgumentError("there must be 1 to 3 lookups");
  if (args.rows == 0 || args.columns == 0) return absl::OkStatus();
  for (const Lookup& lookup : lookups) {
    GF_CUDA_RETURN_IF_ERROR(CheckPointers({lookup.table, lookup.ids}));
    GF_CUDA_RETURN_IF_ERROR(CheckSizes({lookup.id_count - 1, lookup.table_rows}));
    if (lookup.id_element != Element::kI32 && lookup.id_element != Element::kI64)
      return absl::InvalidArgumentError("ids must be integers");
  }
  return CheckAndLaunch(device, lookups[0].table, args, stream, [&](auto t) {
    Lookups<decltype(t)> source{{}, stray, static_cast<int>(CeilDiv(4 << 20, args.columns * sizeof t))};
    std::ranges::copy(lookups, source.list);
    // The largest table is the one that is not in the caches.
    std::swap(source.list[0],
              *std::ranges::max_element(source.list, source.list + lookups.size(), {}, &Lookup::table_rows));
    return source;
  });
}

}  // namespace graphfuse::kernels::cuda
