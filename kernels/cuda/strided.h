// General kernels over strided tensors of any element type, for the small ops around the fused ones. Pointers need
// only their elements' alignment. Integers are computed as int64, and floats as float32.
#pragma once

#include <span>
#include <vector>

#include "graphfuse/kernels/cuda/device.h"

namespace graphfuse::kernels::cuda {

// One stride, in elements, for each dim of the walk. It may be 0 or negative.
struct Strided {
  Element element = Element::kF32;
  std::vector<int64_t> strides;
};

// Loops over up to four tensors, with as few dims as their strides allow.
struct Walk {
  static constexpr int kMaxRank = 8, kMaxTensors = 4;

  static absl::StatusOr<Walk> Over(std::span<const int64_t> dims, std::span<const Strided> tensors);

  int tensors = 0, rank = 0;
  uint32_t size = 1, dims[kMaxRank] = {};  // Innermost first.
  int64_t strides[kMaxRank][kMaxTensors] = {};
  Element elements[kMaxTensors] = {};
};

enum class MapOp : uint8_t {
  // For all elements.
  kCopy,
  kAbs,
  kNeg,
  kSign,
  kRelu,
  kNot,
  kIsNan,
  kWhere,
  kAdd,
  kSub,
  kMul,
  kMax,
  kMin,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAnd,
  kOr,
  kXor,
  // For floats.
  kDiv,
  kPow,
  kFloor,
  kCeil,
  kRound,
  kSqrt,
  kReciprocal,
  kExp,
  kLog,
  kErf,
  kTanh,
  kSigmoid,
  kSin,
  kCos,
};

// y = op(inputs...), converted to y's element. The walk is over y and then the inputs.
absl::Status Map(const Device& device, MapOp op, const Walk& walk, void* y, std::span<const void* const> inputs,
                 cudaStream_t stream);

// The dims of x that indices choose along. Each choice is `depth` neighbouring indices.
struct Indexing {
  static constexpr int kMaxDepth = 4;

  int depth = 1;
  int64_t lengths[kMaxDepth] = {}, strides[kMaxDepth] = {};
  bool from_end = true;  // Whether a negative index counts from the end.
  int64_t padding = -1;  // An index that gives zeros.
};

// y = x[indices]. The walk is over y, x and the indices. An index outside its dim gives zeros, and sets `*stray` to 1
// unless that is null.
absl::Status Gather(const Device& device, const Walk& walk, const Indexing& indexing, void* y, const void* x,
                    const void* indices, int* stray, cudaStream_t stream);

}  // namespace graphfuse::kernels::cuda
