// The ops that only move elements. Most of them give a view, and move nothing until a reader needs another layout.
#include "graphfuse/kernels/cpu/copy.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

void LowerIdentity(Lowering& lowering, const Step& step) { lowering.Define(step.outputs[0], lowering.Read(step, 0)); }

void LowerWindows(Lowering& lowering, const Step& step) {
  const View x = lowering.Read(step, 0);
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    const StridedWindow window = WindowOf(CallOf(step), static_cast<int>(i));
    lowering.Define(step.outputs[i], x.Window(window));
  }
}

bool TakesJoin(const OpCall& call, const Type& result) {
  const int rank = call.type(0).rank();
  return std::ranges::all_of(call.operands, [&](const OpCall::Operand& part) {
    return part.type->dtype == result.dtype && part.type->rank() == rank;
  });
}

// Parts that were made in their place are not copied.
void LowerJoin(Lowering& lowering, const Step& step) {
  const Slot& result = step.outputs[0];
  const int axis = *ResolveAxis(CallOf(step).Int("axis"), result.type.rank());
  std::vector<View> parts;
  for (const Slot& slot : step.inputs) {
    Ints dims = ShapeOf(slot);
    if (step.def->name() == "stack") dims.insert(dims.begin() + axis, 1);
    parts.push_back(lowering.Reshape(lowering.Read(slot), dims));
  }
  const View y = lowering.Allocate(result, std::ranges::max(parts, {}, &View::size).order(), Packing::kRows);
  for (int64_t begin = 0; const View& part : parts) {
    const View place = y.Slice(axis, std::exchange(begin, begin + part.dims[axis]), part.dims[axis]);
    if (part.size() > 0 && part != place) lowering.Copy(part, place);
  }
}

bool TakesTile(const OpCall& call, const Type& result) { return result.rank() == call.type(0).rank(); }

void LowerTile(Lowering& lowering, const Step& step) {
  const View x = lowering.Read(step, 0);
  View repeated{x.buffer, x.dtype, x.offset};
  for (int axis = 0; axis < x.rank(); ++axis) {
    repeated.dims.insert(repeated.dims.end(), {step.outputs[0].type.dim(axis).value() / x.dims[axis], x.dims[axis]});
    repeated.strides.insert(repeated.strides.end(), {0, x.strides[axis]});
  }
  lowering.Define(step.outputs[0], repeated);
}

bool TakesLookup(const OpCall& call, const Type&) {
  return call.type(0).rank() > 0 && (call.type(1).dtype == DType::kI64 || call.type(1).dtype == DType::kI32);
}

// Rows of a table, by their ids.
struct Lookup {
  absl::Status operator()(const KernelArgs& a) const {
    const std::span<int64_t> ids(new (a.scratch) int64_t[count], count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t id = has_long_ids ? a.in<int64_t>(1)[i] : a.in<int32_t>(1)[i];
      if (is_embedding && (id < 0 || id >= length)) return Invalid("id {} is outside a table of {} rows", id, length);
      if (id < -length || id >= length) return Invalid("index {} is outside a dim of {}", id, length);
      ids[i] = id < 0 ? id + length : id;
    }
    for (int64_t table = 0; table < tables; ++table) {
      std::byte* to = a.outputs[0] + table * count * row_bytes;
      GF_CHECK(!kernels::GatherRows(a.inputs[0] + table * length * row_bytes, length, row_bytes, ids, to, a.pool));
    }
    for (int64_t i = 0; padding >= 0 && i < count; ++i) {
      if (ids[i] == padding) std::fill_n(a.outputs[0] + i * row_bytes, row_bytes, std::byte{0});
    }
    return absl::OkStatus();
  }

  int64_t tables, length, row_bytes, count, padding;
  bool has_long_ids, is_embedding;
};

void LowerLookup(Lowering& lowering, const Step& step) {
  const OpCall call = CallOf(step);
  const bool is_embedding = call.def.name() == "embedding";
  const int axis = is_embedding ? 0 : *ResolveAxis(call.Int("axis"), call.type(0).rank());
  const Lanes lanes(ShapeOf(step.inputs[0]), axis, axis);
  const int64_t count = CountOf(call.type(1));
  if (!is_embedding && count == 1 && call.operands[1].data != nullptr) {
    const int64_t index = call.data(1).ToVector<int64_t>()[0];
    if (index >= -lanes.length && index < lanes.length) {
      return lowering.Define(step.outputs[0],
                             lowering.Read(step, 0).Slice(axis, index < 0 ? index + lanes.length : index, 1));
    }
  }
  const std::vector inputs{lowering.Dense(lowering.ReadBytes(step.inputs[0])), lowering.Dense(lowering.Read(step, 1))};
  const View y = lowering.Allocate(step.outputs[0], PlainOrder(step.outputs[0].type.rank()));
  // Only the rows that are read count as its bytes.
  lowering.Emit({.kernel = "lookup", .scratch_floats = 2 * count},
                {inputs[0].Slice(axis, 0, std::min(count, lanes.length)), inputs[1]}, {y},
                Lookup{lanes.outer, lanes.length, lanes.inner * static_cast<int64_t>(SizeOf(y.dtype)), count,
                       is_embedding ? call.Int("padding") : -1, call.type(1).dtype == DType::kI64, is_embedding});
}

constexpr OpRule kRules[] = {
    ForAnyDType("identity", nullptr, LowerIdentity), ForAnyDType("transpose", nullptr, LowerWindows),
    ForAnyDType("slice", nullptr, LowerWindows),     ForAnyDType("split", nullptr, LowerWindows),
    ForAnyDType("expand", nullptr, LowerWindows),    ForAnyDType("concat", TakesJoin, LowerJoin),
    ForAnyDType("stack", TakesJoin, LowerJoin),      ForAnyDType("tile", TakesTile, LowerTile),
    ForAnyDType("gather", TakesLookup, LowerLookup), ForAnyDType("embedding", TakesLookup, LowerLookup),
};

}  // namespace

std::span<const OpRule> MoveRules() { return kRules; }

}  // namespace graphfuse::cpu
