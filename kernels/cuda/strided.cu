#include "graphfuse/kernels/cuda/strided.h"

#include "graphfuse/kernels/cuda/internal/ids.cuh"

namespace graphfuse::kernels::cuda {
namespace {

constexpr int kThreads = 256;

struct Pointers {
  void* y;
  const void* inputs[Walk::kMaxTensors - 1];
};

// Calls `visit` with each tensor's offset at this thread's elements.
template <typename Visit>
__device__ void ForEachOffset(const Walk& walk, Visit visit) {
  LetNextKernelStart();
  WaitForInputs();
  for (uint32_t element = blockIdx.x * kThreads + threadIdx.x; element < walk.size; element += gridDim.x * kThreads) {
    int64_t offsets[Walk::kMaxTensors] = {};
    uint32_t rest = element;
    for (int axis = 0; axis < walk.rank; ++axis) {
      const uint32_t outer = axis + 1 < walk.rank ? rest / walk.dims[axis] : 0, index = rest - outer * walk.dims[axis];
      GF_FOR (t, Walk::kMaxTensors) offsets[t] += index * walk.strides[axis][t];
      rest = outer;
    }
    visit(offsets);
  }
}

__device__ float OnFloats(MapOp op, float a, float b) {
  switch (op) {
    case MapOp::kDiv: return a / b;
    case MapOp::kPow: return b == 2 ? a * a : powf(a, b);
    case MapOp::kFloor: return floorf(a);
    case MapOp::kCeil: return ceilf(a);
    case MapOp::kRound: return rintf(a);
    case MapOp::kSqrt: return sqrtf(a);
    case MapOp::kReciprocal: return 1 / a;
    case MapOp::kExp: return expf(a);
    case MapOp::kLog: return logf(a);
    case MapOp::kErf: return erff(a);
    case MapOp::kTanh: return tanhf(a);
    case MapOp::kSigmoid: return 1 / (1 + expf(-a));
    case MapOp::kSin: return sinf(a);
    default: return cosf(a);
  }
}

template <typename Number>
__device__ Number Apply(MapOp op, Number a, Number b, Number c) {
  using Wrapping = std::conditional_t<std::is_integral_v<Number>, uint64_t, Number>;
  const Wrapping w = a;
  switch (op) {
    case MapOp::kCopy: return a;
    case MapOp::kAbs: return a <= 0 ? 0 - w : w;
    case MapOp::kNeg: return -w;
    case MapOp::kSign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case MapOp::kRelu: return a < 0 ? 0 : a;
    case MapOp::kNot: return a == 0;
    case MapOp::kIsNan: return a != a;
    case MapOp::kWhere: return a != 0 ? b : c;
    case MapOp::kAdd: return w + b;
    case MapOp::kSub: return w - b;
    case MapOp::kMul: return w * b;
    case MapOp::kMax: return a > b || a != a ? a : b;
    case MapOp::kMin: return a < b || a != a ? a : b;
    case MapOp::kEqual: return a == b;
    case MapOp::kNotEqual: return a != b;
    case MapOp::kLess: return a < b;
    case MapOp::kLessEqual: return a <= b;
    case MapOp::kGreater: return a > b;
    case MapOp::kGreaterEqual: return a >= b;
    case MapOp::kAnd: return a != 0 && b != 0;
    case MapOp::kOr: return a != 0 || b != 0;
    case MapOp::kXor: return (a != 0) != (b != 0);
    default: return std::is_integral_v<Number> ? 0 : OnFloats(op, a, b);
  }
}

template <typename Number>
__global__ __launch_bounds__(kThreads) void MapKernel(MapOp op, const __grid_constant__ Walk walk, const Pointers p) {
  ForEachOffset(walk, [&](const auto& offsets) {
    Number in[3] = {};
    GF_FOR (i, 3)
      if (i + 1 < walk.tensors) in[i] = LoadAs<Number>(p.inputs[i], walk.elements[i + 1], offsets[i + 1]);
    StoreAs(p.y, walk.elements[0], offsets[0], Apply(op, in[0], in[1], in[2]));
  });
}

template <typename Number>
__global__ __launch_bounds__(kThreads) void GatherKernel(const __grid_constant__ Walk walk,
                                                         const __grid_constant__ Indexing indexing, const Pointers p,
                                                         int* stray) {
  ForEachOffset(walk, [&](const auto& offsets) {
    int64_t from = offsets[1];
    bool found = true;
    for (int d = 0; d < indexing.depth; ++d) {
      const int64_t index = ResolveId(LoadAs<int64_t>(p.inputs[1], walk.elements[2], offsets[2] + d),
                                      indexing.lengths[d], indexing.from_end, indexing.padding, stray);
      found &= index >= 0;
      from += index * indexing.strides[d];
    }
    StoreAs(p.y, walk.elements[0], offsets[0], found ? LoadAs<Number>(p.inputs[0], walk.elements[1], from) : Number());
  });
}

Grid GridFor(const Device& device, const Walk& walk) {
  return {dim3(std::min<int64_t>(CeilDiv(walk.size, kThreads), 8 * device.multiprocessors)), kThreads};
}

}  // namespace

absl::StatusOr<Walk> Walk::Over(std::span<const int64_t> dims, std::span<const Strided> tensors) {
  const auto fits = [&](const Strided& tensor) { return tensor.strides.size() == dims.size(); };
  if (tensors.size() > kMaxTensors || !std::ranges::all_of(tensors, fits))
    return absl::InvalidArgumentError("a walk takes up to four tensors, each with a stride for every dim");
  Walk walk{.tensors = static_cast<int>(tensors.size())};
  for (int t = 0; t < walk.tensors; ++t) walk.elements[t] = tensors[t].element;
  if (std::ranges::count(dims, 0) > 0) return walk.size = 0, walk;
  for (size_t axis = dims.size(); axis-- > 0;) {
    GF_CUDA_RETURN_IF_ERROR(CheckSizes({dims[axis]}));
    GF_CUDA_RETURN_IF_ERROR(CheckSizes({dims[axis] * walk.size}));
    if (dims[axis] == 1) continue;
    walk.size *= dims[axis];
    bool continues = walk.rank > 0;
    for (int t = 0; continues && t < walk.tensors; ++t)
      continues = tensors[t].strides[axis] == walk.strides[walk.rank - 1][t] * walk.dims[walk.rank - 1];
    if (continues) {
      walk.dims[walk.rank - 1] *= dims[axis];
      continue;
    }
    if (walk.rank == kMaxRank) return absl::UnimplementedError("the CUDA kernels take up to 8 dims");
    for (int t = 0; t < walk.tensors; ++t) walk.strides[walk.rank][t] = tensors[t].strides[axis];
    walk.dims[walk.rank++] = dims[axis];
  }
  return walk;
}

absl::Status Map(const Device& device, MapOp op, const Walk& walk, void* y, std::span<const void* const> inputs,
                 cudaStream_t stream) {
  if (std::ssize(inputs) + 1 != walk.tensors) return absl::InvalidArgumentError("the walk is for other operands");
  if (walk.size == 0) return absl::OkStatus();
  Pointers pointers{y};
  std::ranges::copy(inputs, pointers.inputs);
  const bool floats = op >= MapOp::kDiv || std::any_of(walk.elements + 1, walk.elements + walk.tensors, IsFloat);
  return Launch(device, floats ? MapKernel<float> : MapKernel<int64_t>, GridFor(device, walk), stream, op, walk,
                pointers);
}

absl::Status Gather(const Device& device, const Walk& walk, const Indexing& indexing, void* y, const void* x,
                    const void* indices, int* stray, cudaStream_t stream) {
  if (walk.tensors != 3 || indexing.depth < 1 || indexing.depth > Indexing::kMaxDepth)
    return absl::InvalidArgumentError("a gather takes three tensors, and up to four indices for an element");
  if (walk.size == 0) return absl::OkStatus();
  return Launch(device, IsFloat(walk.elements[1]) ? GatherKernel<float> : GatherKernel<int64_t>, GridFor(device, walk),
                stream, walk, indexing, Pointers{y, {x, indices}}, stray);
}

}  // namespace graphfuse::kernels::cuda
