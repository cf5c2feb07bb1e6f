// The ops that work along axes: norms, softmax and reductions.
#include "graphfuse/runtime/cpu/row_rules.h"

#include "graphfuse/kernels/cpu/rowwise.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

using kernels::ReduceOp;

// Where the operands of one of the four norms are.
struct NormForm {
  explicit NormForm(const OpCall& call)
      : has_skip(call.def.name().starts_with("skip_")), centres(call.def.name().ends_with("layer_norm")) {}

  bool has_skip, centres;
  int gamma = has_skip ? 2 : 1, beta = gamma + 1;
};

bool TakesNorm(const OpCall& call, const Type& result) {
  const NormForm form(call);
  if (result.rank() == 0) return false;
  if (call.def.name() == "layer_norm" && call.Int("begin_norm_axis") != -1 &&
      call.Int("begin_norm_axis") != result.rank() - 1) {
    return false;
  }
  const auto is_row = [&](int i) {
    return IsRowOrAbsent(call, i, result.dim(-1).value()) && FitsOrAbsent(call, i, ShapeOf(result));
  };
  return is_row(form.gamma) && is_row(form.beta) && (!form.has_skip || FitsOrAbsent(call, 1, ShapeOf(result)));
}

void LowerNorm(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const NormForm form(call);
  const Ints shape = ShapeOf(step.outputs[0]);
  const Order order = PlainOrder(static_cast<int>(shape.size()));
  const std::vector inputs{lowering.Dense(lowering.Read(step, 0).Broadcast(shape)),
                           form.has_skip ? RepeatingRows(lowering, lowering.Read(step, 1), shape) : View(),
                           lowering.Dense(lowering.Read(step, form.gamma)),
                           lowering.Dense(lowering.Read(step, form.beta))};
  const std::vector outputs{lowering.Allocate(step.outputs[0], order),
                            step.outputs.size() > 1 ? lowering.Allocate(step.outputs[1], order) : View()};
  const int64_t columns = shape.back(), rows = Product(shape) / columns, skip_rows = inputs[1].size() / columns;
  const auto epsilon = static_cast<float>(call.Attr<double>("epsilon"));
  lowering.Emit({"norm"}, inputs, outputs, [=, centres = form.centres](const KernelArgs& a) {
    kernels::AddLayerNorm({a.in(2), a.in(3), epsilon, centres},
                          {rows, columns, a.in(0), a.in(1), skip_rows, a.out(0), a.out(1)}, a.pool);
  });
}

// A layout in which the marked axes are adjacent, and the sizes before, of and after them.
struct Along {
  Along(const Ints& dims, const std::vector<bool>& marked, const Order& wished) : order(wished) {
    if (Measure(dims, marked)) return;
    std::ranges::stable_partition(order, [&](int64_t axis) { return !marked[axis]; });
    Measure(dims, marked);
  }

  bool Measure(const Ints& dims, const std::vector<bool>& marked) {
    outer = length = inner = 1;
    for (const int64_t axis : order) {
      if (marked[axis] && dims[axis] > 1 && inner > 1) return false;
      (marked[axis] ? length : length > 1 ? inner : outer) *= dims[axis];
    }
    return true;
  }

  Order order;
  int64_t outer, length, inner;
};

bool TakesSoftmax(const OpCall& call, const Type& result) { return ResolveAxis(call.Int("axis"), result.rank()).ok(); }

void LowerSoftmax(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const View x = lowering.Read(step, 0);
  const int axis = *ResolveAxis(call.Int("axis"), x.rank());
  std::vector<bool> marked(x.rank());
  std::fill(marked.begin() + axis, call.Flag("to_end") ? marked.end() : marked.begin() + axis + 1, true);
  // A short axis would leave most of a vector empty if it were the innermost.
  constexpr int64_t kShort = 8;
  const Along along(x.dims, marked, x.dims[axis] < kShort ? PlainOrder(x.rank()) : x.order());
  const View source = lowering.Arrange(x, along.order);
  lowering.Emit({"softmax"}, {source}, {lowering.Allocate(step.outputs[0], along.order)},
                [outer = along.outer, length = along.length, inner = along.inner](const KernelArgs& a) {
                  kernels::Softmax(outer, length, inner, a.in(0), a.out(), a.pool);
                });
}

bool TakesReduce(const OpCall& call, const Type&) {
  return call.type(0).rank() > 0 && (!call.has(1) || call.StaticElements(1));
}

template <ReduceOp kOp>
void LowerReduce(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const Ints axes = call.has(1) ? *call.StaticElements(1) : Ints();
  const int rank = call.type(0).rank();
  LowerReduction(lowering, step, kOp, axes.empty() ? std::vector<bool>(rank, true) : *MarkAxes(axes, rank));
}

constexpr OpRule kRules[] = {
    {"layer_norm", TakesNorm, LowerNorm},
    {"rms_norm", TakesNorm, LowerNorm},
    {"skip_layer_norm", TakesNorm, LowerNorm},
    {"skip_rms_norm", TakesNorm, LowerNorm},
    {"softmax", TakesSoftmax, LowerSoftmax},
    {"reduce_sum", TakesReduce, LowerReduce<ReduceOp::kSum>},
    {"reduce_mean", TakesReduce, LowerReduce<ReduceOp::kMean>},
    {"reduce_max", TakesReduce, LowerReduce<ReduceOp::kMax>},
    {"reduce_min", TakesReduce, LowerReduce<ReduceOp::kMin>},
};

}  // namespace

std::span<const OpRule> RowRules() { return kRules; }

void LowerReduction(Lowering& lowering, const Step& step, ReduceOp op, const std::vector<bool>& reduced) {
  const View x = lowering.Read(step, 0);
  const Along along(x.dims, reduced, x.order());
  const View source = lowering.Arrange(x, along.order);
  Ints kept = x.dims;
  for (int axis = 0; axis < x.rank(); ++axis) kept[axis] = reduced[axis] ? 1 : kept[axis];
  const View y = lowering.NewBuffer(DType::kF32, kept, along.order);
  const kernels::ReduceParams params{op, along.outer, along.length, along.inner};
  lowering.Emit({.kernel = "reduction", .scratch_floats = kernels::ReduceScratchSize(params)}, {source}, {y},
                [params](const KernelArgs& a) {
                  kernels::Reduce(params, {a.in(0), params.inner}, {a.out(), params.inner}, a.scratch, a.pool);
                });
  lowering.Define(step.outputs[0], y);
}

}  // namespace graphfuse::cpu
