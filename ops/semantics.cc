#include "graphfuse/ops/semantics.h"

#include "graphfuse/ops/builder.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

// Follows symbolic contents through an op that only moves elements, by evaluating it on their positions.
void TrackMovedContents(const Primitive& primitive, const OpCall& call, int index, Type& type) {
  using Moves = Primitive::Moves;
  if (primitive.moves == Moves::kNothing || type.contents || (!IsInteger(type.dtype) && type.dtype != DType::kBool))
    return;
  const std::optional<Ints> shape = type.StaticShape();
  if (!shape || !ByteSize(type.dtype, *shape).ok() || Product(*shape) > kMaxTracked) return;
  OpCall on_positions = call;
  std::vector<Tensor> tensors(call.size());
  Dims elements;
  for (int i = 0; i < call.size(); ++i) {
    if (!call.has(i)) continue;
    const std::optional<Ints> dims = call.type(i).StaticShape();
    if (!dims || !ByteSize(DType::kI64, *dims).ok() || Product(*dims) > kMaxTracked) return;
    const Dims own = *call.Elements(i);
    const bool moved = primitive.moves == Moves::kAll || i == (primitive.moves == Moves::kFirst ? 0 : 1);
    const std::optional<Ints> ints = moved ? Progression(std::ssize(own), 1, std::ssize(elements)) : AsInts(own);
    if (!ints) return;
    if (moved) elements.insert(elements.end(), own.begin(), own.end());
    on_positions.operands[i].data = &(tensors[i] = Tensor::Of(*ints, *dims));
  }
  if (!elements.empty() && std::ranges::all_of(elements, &Dim::is_unknown)) return;
  const absl::StatusOr<Tensor> positions = primitive.evaluate(on_positions, {index, DType::kI64, *shape});
  if (!positions.ok()) return;
  type.contents.emplace();
  for (const int64_t position : positions->ToVector<int64_t>()) type.contents->push_back(elements[position]);
}

absl::StatusOr<Type> InferPrimitive(const Primitive& primitive, const OpCall& call, int index) {
  if (primitive.infer == nullptr) return call.type(call.def.result_like).WithoutContents();
  GF_ASSIGN_OR_RETURN(Type type, primitive.infer(call, index));
  if (type.shape && type.rank() > kMaxRank) return Invalid("rank {} is above the limit of {}", type.rank(), kMaxRank);
  return type;
}

// Decomposes a call in a graph of its own, whose inputs `make_operand` adds, and hands each result to `take`.
template <typename Make, typename Take>
absl::Status InScratchGraph(const OpRegistry& registry, const OpCall& call, Folding folding, Make make_operand,
                            Take take) {
  Graph graph;
  Rewriter rewriter(graph, /*makes_symbols=*/false);
  Values operands;
  for (int i = 0; i < call.size(); ++i) operands.push_back(call.has(i) ? make_operand(rewriter, i) : nullptr);
  Builder builder(rewriter, registry, *graph.body().terminator(), folding);
  GF_ASSIGN_OR_RETURN(const Values results, builder.Decompose(call.def, operands, call.attributes));
  for (int i = 0; i < call.result_count && i < std::ssize(results); ++i) take(*results[i]);
  return absl::OkStatus();
}

absl::StatusOr<Tensors> EvaluateComposite(const OpRegistry& registry, const OpCall& call) {
  // The steps of a composite are not rounded to halves, as they are not in any kernel for it.
  const DType dtype = call.type(0).dtype;
  const auto operand = [&](Rewriter& rewriter, int i) {
    return rewriter.AddConstant(IsHalf(dtype) && IsHalf(call.data(i).dtype()) ? call.data(i).To(DType::kF32)
                                                                              : call.data(i));
  };
  GF_ASSIGN_OR_RETURN(const Types types, IsHalf(dtype) ? InferResults(registry, call) : Types());
  Tensors results;
  GF_RETURN_IF_ERROR(InScratchGraph(registry, call, Folding::kAll, operand, [&](const Value& result) {
    results.push_back(types.empty() ? *result.data() : result.data()->To(types[results.size()].dtype));
  }));
  if (call.def.result_like >= 0 && results[0].shape() != call.data(call.def.result_like).shape()) {
    return Invalid("the other operands do not fit {}", call.type(call.def.result_like).ToString());
  }
  return results;
}

}  // namespace

absl::StatusOr<Types> InferResults(const OpRegistry& registry, const OpCall& call) {
  const OpDef& def = call.def;
  Types types;
  if (const Primitive* primitive = def.is_composite() ? nullptr : FindPrimitive(def.name())) {
    for (int i = 0; i < call.result_count; ++i) {
      GF_ASSIGN_OR_RETURN(types.emplace_back(), InferPrimitive(*primitive, call, i));
      TrackMovedContents(*primitive, call, i, types.back());
    }
  } else if (def.result_like >= 0 && call.has(def.result_like) &&
             !(def.is_composite() && call.type(def.result_like).contents)) {
    types.resize(call.result_count);
    if (!types.empty()) types[0] = call.type(def.result_like).WithoutContents();
  } else if (def.is_composite()) {
    const auto operand = [&](Rewriter& rewriter, int i) {
      return rewriter.AddArgument(rewriter.graph().body(), "", call.type(i));
    };
    GF_RETURN_IF_ERROR(InScratchGraph(registry, call, Folding::kSmall, operand,
                                      [&](const Value& result) { types.push_back(result.type()); }));
  } else {
    return Unsupported("{} has no shape rule", def.name());
  }
  return types;
}

absl::StatusOr<Tensors> Evaluate(const OpRegistry& registry, const OpCall& call) {
  if (call.def.is_composite()) return EvaluateComposite(registry, call);
  const Primitive* primitive = FindPrimitive(call.def.name());
  if (primitive == nullptr) return Unsupported("{} cannot be evaluated", call.def.name());
  Tensors results;
  for (int i = 0; i < call.result_count; ++i) {
    GF_ASSIGN_OR_RETURN(const Type type, InferPrimitive(*primitive, call, i));
    std::optional<Ints> shape = type.StaticShape();
    if (!shape) return Invalid("the result, {}, has no valid size", type.ToString());
    GF_RETURN_IF_ERROR(ByteSize(type.dtype, *shape).status());
    GF_ASSIGN_OR_RETURN(results.emplace_back(), primitive->evaluate(call, {i, type.dtype, *std::move(shape)}));
  }
  return results;
}

bool CanEvaluate(const OpDef& def) { return def.is_composite() || FindPrimitive(def.name()) != nullptr; }

OpCall CallOf(const Node& node, const OpDef& def) {
  return {def, node.attributes(), OpCall::OperandsOf(node.operands()), static_cast<int>(node.results().size())};
}

}  // namespace graphfuse
