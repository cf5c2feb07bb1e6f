#include "graphfuse/passes/simplify/index_maps.h"
#include "graphfuse/passes/simplify/simplify.h"

namespace graphfuse {
namespace {

// Whether the map, over `shape`, counts from 0 to `total` in row-major order.
bool CountsUp(const IndexMap& map, std::span<const Dim> shape, const Dim& total) {
  Dim stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride = stride * shape[axis]) {
    if (!shape[axis].Is(1) && map.steps[axis] != stride) return false;
  }
  return map.offset.Is(0) && stride == total;
}

bool GatherTakesAll(const Node& gather) {
  const Type &x = gather.operand(0)->type(), &indices = gather.operand(1)->type();
  const auto axis = gather.attributes().Get<int64_t>("axis");
  if (axis < -x.rank() || axis >= x.rank() || Product(*indices.shape) != x.dim(axis)) return false;
  const std::optional<IndexMap> map = IndexMapOf(*gather.operand(1));
  return map && CountsUp(*map, *indices.shape, x.dim(axis));
}

bool GatherNdTakesAll(const Node& gather) {
  const Type &x = gather.operand(0)->type(), &indices = gather.operand(1)->type();
  const auto components = gather.attributes().empty() ? ComponentMapsOf(*gather.operand(1)) : std::nullopt;
  if (!components || std::ssize(*components) > x.rank()) return false;
  IndexMap flat{0, Dims(indices.rank() - 1, 0)};
  Dim stride = 1;
  for (size_t axis = components->size(); axis-- > 0; stride = stride * (*x.shape)[axis]) {
    // A negative index would count from the end.
    const IndexMap& map = (*components)[axis];
    const auto rises = [](const Dim& step) { return step.IsNonNegative() == Truth::kYes; };
    if (!map.offset.Is(0) || !std::ranges::all_of(map.steps, rises)) return false;
    flat = flat.Plus(map, stride);
  }
  return CountsUp(flat, std::span(*indices.shape).first(flat.steps.size()), stride);
}

}  // namespace

absl::Status RemoveIdentityGathers(PassContext& context) {
  for (const std::string_view op : {"gather", "gather_nd"}) {
    ForEachNode(context, op, [&](Node& node) {
      if (node.operand(0)->is_constant() || !node.operand(0)->type().has_rank() || !node.operand(1)->type().has_rank())
        return;
      if ((op == "gather" ? GatherTakesAll : GatherNdTakesAll)(node)) ReplaceByReshape(context, node);
    });
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
