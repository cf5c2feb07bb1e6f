// The small ops around the fused ones. What they compute is stored exactly, and what they only move stays as it is.
#include "graphfuse/kernels/cuda/along_axis.h"
#include "graphfuse/ops/elementwise.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/slices.h"
#include "graphfuse/runtime/cuda/binder.h"

namespace graphfuse::cuda {
namespace {

using gpu::AxisOp;
using gpu::MapOp;

struct Mapping {
  std::string_view name;
  MapOp op;
};

constexpr Mapping kMappings[] = {
    {"cast", MapOp::kCopy},
    {"abs", MapOp::kAbs},
    {"neg", MapOp::kNeg},
    {"sign", MapOp::kSign},
    {"relu", MapOp::kRelu},
    {"logical_not", MapOp::kNot},
    {"is_nan", MapOp::kIsNan},
    {"where", MapOp::kWhere},
    {"elementwise_add", MapOp::kAdd},
    {"elementwise_sub", MapOp::kSub},
    {"elementwise_mul", MapOp::kMul},
    {"elementwise_max", MapOp::kMax},
    {"elementwise_min", MapOp::kMin},
    {"equal", MapOp::kEqual},
    {"not_equal", MapOp::kNotEqual},
    {"less_than", MapOp::kLess},
    {"less_equal", MapOp::kLessEqual},
    {"greater_than", MapOp::kGreater},
    {"greater_equal", MapOp::kGreaterEqual},
    {"logical_and", MapOp::kAnd},
    {"logical_or", MapOp::kOr},
    {"logical_xor", MapOp::kXor},
    {"elementwise_div", MapOp::kDiv},
    {"elementwise_pow", MapOp::kPow},
    {"floor", MapOp::kFloor},
    {"ceil", MapOp::kCeil},
    {"round", MapOp::kRound},
    {"sqrt", MapOp::kSqrt},
    {"reciprocal", MapOp::kReciprocal},
    {"exp", MapOp::kExp},
    {"log", MapOp::kLog},
    {"erf", MapOp::kErf},
    {"tanh", MapOp::kTanh},
    {"sigmoid", MapOp::kSigmoid},
    {"sin", MapOp::kSin},
    {"cos", MapOp::kCos},
};

View DenseResult(Binder& b, gpu::Element element) { return {b.Result(element), StridesOf(b.shape())}; }

bool Elementwise(Binder& b, MapOp op) {
  if (op >= MapOp::kDiv && !gpu::IsFloat(b.Exact())) return false;
  std::vector<View> inputs;
  inputs.reserve(b.call().size());
  for (int i = 0; i < b.call().size(); ++i) inputs.push_back({b.Operand(i), OperandStrides(b.call(), i, b.rank())});
  b.AddMap(op, b.shape(), DenseResult(b, b.Exact()), inputs);
  return true;
}

bool Windows(Binder& b) {
  for (int i = 0; i < b.result_count(); ++i) {
    const StridedWindow window = WindowOf(b.call(), i);
    b.AddMap(MapOp::kCopy, window.shape, {b.Result(b.Stored(0), i), StridesOf(window.shape)},
             {{b.Operand(0) + window.offset, window.strides}});
  }
  return true;
}

bool Full(Binder& b) {
  b.AddMap(MapOp::kCopy, {b.size()}, {b.Result(b.Exact()), {1}}, {{b.Operand(1), {0}}});
  return true;
}

bool Tile(Binder& b) {
  Ints own = b.ShapeOf(0), dims, steps;
  own.insert(own.begin(), b.rank() - own.size(), 1);
  const Ints strides = StridesOf(own);
  for (int axis = 0; axis < b.rank(); ++axis) {
    dims.insert(dims.end(), {b.shape()[axis] / own[axis], own[axis]});
    steps.insert(steps.end(), {0, strides[axis]});
  }
  b.AddMap(MapOp::kCopy, dims, {b.Result(b.Stored(0)), StridesOf(dims)}, {{b.Operand(0), steps}});
  return true;
}

// concat and stack.
bool Join(Binder& b) {
  const int axis = *ResolveAxis(b.call().Int("axis"), b.rank());
  const Lanes lanes(b.shape(), axis, axis);
  gpu::Element element = b.Stored(0);
  for (int i = 1; i < b.call().size(); ++i) element = b.Stored(i) == element ? element : b.Exact();
  for (int64_t i = 0, done = 0; i < b.call().size(); ++i) {
    const int64_t width = b.SizeOf(i) / lanes.outer;
    b.AddMap(MapOp::kCopy, {lanes.outer, width}, {b.Result(element) + done, {lanes.length * lanes.inner, 1}},
             {{b.Operand(i), {width, 1}}});
    done += width;
  }
  return true;
}

// The result is dense over `dims`.
bool AddGather(Binder& b, const Ints& dims, const Ints& x_strides, const Ints& index_strides,
               const gpu::Indexing& indexing) {
  const std::vector<View> views = {
      {b.Result(b.Stored(0)), StridesOf(dims)}, {b.Operand(0), x_strides}, {b.Operand(1), index_strides}};
  b.Add([=, walk = b.WalkOver(dims, views), stray = b.card().stray()](const gpu::Device& device, const KernelArgs& a,
                                                                      cudaStream_t stream) {
    return gpu::Gather(device, walk, indexing, views[0].place.At(a), views[1].place.At(a), views[2].place.At(a), stray,
                       stream);
  });
  return true;
}

bool GatherAlong(Binder& b, int axis, bool from_end, int64_t padding) {
  const Lanes x(b.ShapeOf(0), axis, axis);
  return AddGather(b, {x.outer, b.SizeOf(1), x.inner}, {x.length * x.inner, 0, 1}, {0, 1, 0},
                   {1, {x.length}, {x.inner}, from_end, padding});
}

int AxisOfOperand(const Binder& b) { return *ResolveAxis(b.call().Int("axis"), b.call().type(0).rank()); }

bool GatherElements(Binder& b) {
  const int axis = AxisOfOperand(b);
  Ints strides = StridesOf(b.ShapeOf(0));
  const int64_t stride = std::exchange(strides[axis], 0);
  return AddGather(b, b.shape(), strides, StridesOf(b.shape()), {1, {b.ShapeOf(0)[axis]}, {stride}});
}

bool GatherNd(Binder& b) {
  const Ints shape = b.ShapeOf(0), strides = StridesOf(shape);
  const int batch = static_cast<int>(b.call().Int("batch_dims")), depth = static_cast<int>(b.ShapeOf(1).back());
  if (depth > gpu::Indexing::kMaxDepth) return false;
  gpu::Indexing indexing{depth};
  std::copy_n(shape.begin() + batch, depth, indexing.lengths);
  std::copy_n(strides.begin() + batch, depth, indexing.strides);
  const Lanes x(shape, batch, batch + depth - 1);
  const int64_t choices = b.SizeOf(1) / depth / x.outer;
  return AddGather(b, {x.outer, choices, x.inner}, {x.length * x.inner, 0, 1}, {choices * depth, depth, 0}, indexing);
}

bool AddAlongAxes(Binder& b, AxisOp op, int first, int last) {
  if ((op == AxisOp::kMean || op == AxisOp::kSoftmax) && !gpu::IsFloat(b.Exact())) return false;
  const Lanes lanes(b.ShapeOf(0), first, last);
  b.Add([=, x = b.Operand(0), y = b.Result(b.Exact())](const gpu::Device& device, const KernelArgs& a,
                                                       cudaStream_t stream) {
    return gpu::AlongAxis(device, {op, lanes.outer, lanes.length, lanes.inner, x.element, y.element, x.At(a), y.At(a)},
                          stream);
  });
  return true;
}

// Over neighbouring axes only.
template <AxisOp kOp>
bool Reduce(Binder& b) {
  const int rank = b.call().type(0).rank();
  const Ints axes = b.call().has(1) ? *b.call().StaticElements(1) : Ints();
  const std::vector<bool> reduced = axes.empty() ? std::vector(rank, true) : *MarkAxes(axes, rank);
  const auto first = std::find(reduced.begin(), reduced.end(), true), end = std::find(first, reduced.end(), false);
  if (b.SizeOf(0) == 0 || std::find(end, reduced.end(), true) != reduced.end()) return false;
  return rank > 0 && AddAlongAxes(b, kOp, first - reduced.begin(), end - reduced.begin() - 1);
}

bool Softmax(Binder& b) {
  if (b.rank() == 0) return false;
  return AddAlongAxes(b, AxisOp::kSoftmax, AxisOfOperand(b), b.call().Flag("to_end") ? b.rank() - 1 : AxisOfOperand(b));
}

bool CumulativeSum(Binder& b) {
  const std::optional<Ints> given = b.call().StaticElements(1);
  if (!given || given->size() != 1 || b.call().Flag("exclusive") || b.call().Flag("reverse")) return false;
  const absl::StatusOr<int> axis = ResolveAxis(given->front(), b.rank());
  return axis.ok() && AddAlongAxes(b, AxisOp::kCumulativeSum, *axis, *axis);
}

constexpr Binding kBindings[] = {
    {"full", Full},
    {"tile", Tile},
    {"concat", Join},
    {"stack", Join},
    {"gather", [](Binder& b) { return GatherAlong(b, AxisOfOperand(b), true, -1); }},
    {"embedding", [](Binder& b) { return GatherAlong(b, 0, false, b.call().Int("padding")); }},
    {"gather_elements", GatherElements},
    {"gather_nd", GatherNd},
    {"reduce_sum", Reduce<AxisOp::kSum>},
    {"reduce_mean", Reduce<AxisOp::kMean>},
    {"reduce_max", Reduce<AxisOp::kMax>},
    {"reduce_min", Reduce<AxisOp::kMin>},
    {"softmax", Softmax},
    {"cumsum", CumulativeSum},
};

}  // namespace

bool BindGeneral(Binder& binder) {
  const std::string& op = binder.call().def.name();
  if (IsStridedWindow(op)) return Windows(binder);
  const std::span<const Mapping> mappings(kMappings);
  if (const Mapping* mapping = FindNamed(mappings, op)) return Elementwise(binder, mapping->op);
  return BindNamed(kBindings, binder);
}

}  // namespace graphfuse::cuda
