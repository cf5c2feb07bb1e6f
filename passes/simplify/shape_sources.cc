#include "graphfuse/passes/simplify/simplify.h"

namespace graphfuse {
namespace {

struct Source {
  Value* value;
  int64_t axis;
};

std::optional<Source> Within(Value* value, const Dims& dims) {
  if (value == nullptr || value->is_constant() || value->is_variable() || !value->type().has_rank())
    return std::nullopt;
  const Dims& shape = *value->type().shape;
  const auto found = std::search(shape.begin(), shape.end(), dims.begin(), dims.end());
  return found == shape.end() ? std::nullopt : std::optional(Source{value, found - shape.begin()});
}

std::optional<Source> Among(std::span<Value* const> values, const Dims& dims) {
  for (Value* value : values) {
    if (const std::optional<Source> source = Within(value, dims)) return source;
  }
  return std::nullopt;
}

// An input, an argument or a variable's value before x that has the `sizes` side by side in its shape. A computed
// tensor will not do: one more reader could keep it from fusing away.
std::optional<Source> SourceOf(const Graph& graph, const Value& x, const Value& sizes) {
  const std::optional<Dims>& dims = sizes.type().contents;
  if (!dims || dims->empty() || sizes.uses().empty()) return std::nullopt;
  if (const std::optional<Source> input = Among(graph.inputs(), *dims)) return input;
  for (const Node* node = x.producer(); !node->is_opaque();) {
    const std::optional<Source> earlier = Among(node->operands(), *dims);
    if (!earlier) break;
    node = earlier->value->producer();
    if (node == nullptr || node->op() == kLoadOp) return earlier;
  }
  return std::nullopt;
}

absl::StatusOr<Value*> ShapeOf(Builder& builder, Value* x, const Node& like, int64_t start, int64_t end) {
  Attributes attributes{{"dtype", like.attributes().Get<std::string>("dtype", "i64")}, {"start", start}};
  if (end != x->type().rank()) attributes.Set("end", end);
  return builder.Make("shape_of", {x}, attributes);
}

// `reader` is a gather or a slice of one size.
absl::StatusOr<Value*> PickSize(Builder& builder, const Node& reader, const Source& source) {
  const Node& old = *reader.operand(0)->producer();
  GF_ASSIGN_OR_RETURN(Value* const shape, ShapeOf(builder, source.value, old, 0, source.value->type().rank()));
  if (reader.op() == "gather")
    return builder.Make(
        "gather", {shape, builder.Constant(Tensor::Of(Ints{source.axis}, *reader.result()->type().StaticShape()))});
  return builder.Make("slice",
                      {shape, builder.Vector({source.axis}), builder.Vector({source.axis + 1}), builder.Vector({0})},
                      reader.attributes());
}

void MoveShapeOf(PassContext& context, Node& node) {
  const Value &x = *node.operand(0), &sizes = *node.result();
  if (x.producer() == nullptr) return;
  if (const std::optional<Source> source = SourceOf(context.graph, x, sizes)) {
    Edit edit(context, node, EditKind::kExact);
    const int64_t end = source->axis + std::ssize(*sizes.type().contents);
    if (!edit.Replace(node, ShapeOf(edit.builder(), source->value, node, source->axis, end))) return;
  }
  for (const Use& use : std::vector(sizes.uses().begin(), sizes.uses().end())) {
    Node& reader = *use.node;
    if (reader.is_erased() || use.operand != 0 || (reader.op() != "gather" && reader.op() != "slice")) continue;
    const std::optional<Dims>& picked = reader.result()->type().contents;
    const auto source = picked && picked->size() == 1 ? SourceOf(context.graph, x, *reader.result()) : std::nullopt;
    if (!source) continue;
    Edit edit(context, reader, EditKind::kExact);
    edit.Replace(reader, PickSize(edit.builder(), reader, *source));
  }
}

}  // namespace

absl::Status ReadSizesAtTheirSource(PassContext& context) {
  ForEachNode(context, "shape_of", [&](Node& node) { MoveShapeOf(context, node); });
  return absl::OkStatus();
}

}  // namespace graphfuse
