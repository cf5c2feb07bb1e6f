#include <map>

#include "graphfuse/ops/semantics.h"
#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {
namespace {

struct Part {
  int64_t start, length;
  Node* slice;
};

// The axis and the part of it that a slice with constant bounds and step 1 takes, if it cuts just one static axis.
std::optional<std::pair<int64_t, Part>> PartOf(Node& slice, const OpRegistry& registry) {
  const Type &whole = slice.operand(0)->type(), &part = slice.result()->type();
  if (CheckTouchable(slice, EditKind::kExact) || !slice.attributes().empty() || !whole.has_rank() || !part.has_rank())
    return std::nullopt;
  const OpCall call = CallOf(slice, *registry.Find("slice"));
  const std::optional<Ints> starts = call.StaticElements(1), axes = call.has(3) ? call.StaticElements(3) : Ints{0};
  if (!starts || !axes || starts->size() != 1 || (call.has(4) && call.StaticElements(4) != Ints{1}))
    return std::nullopt;
  const int64_t axis = axes->front() + (axes->front() < 0 ? whole.rank() : 0);
  if (!whole.dim(axis).is_static() || !part.dim(axis).is_static() || part.dim(axis).Is(0)) return std::nullopt;
  const int64_t start =
      starts->front() < 0 ? std::max<int64_t>(0, starts->front() + whole.dim(axis).value()) : starts->front();
  return std::pair{axis, Part{start, part.dim(axis).value(), &slice}};
}

void MergeIntoSplit(PassContext& context, Value& whole, int64_t axis, std::vector<Part>& parts) {
  std::ranges::stable_sort(parts, {}, &Part::start);
  Ints sections;
  std::vector<Node*> slices;
  int64_t covered = 0;
  for (const Part& part : parts) {
    if (part.start != covered) return;
    covered += sections.emplace_back(part.length);
    slices.push_back(part.slice);
  }
  if (parts.size() < 2 || !whole.type().dim(axis).Is(covered)) return;
  Edit edit(context, **std::ranges::min_element(slices, [](const Node* a, const Node* b) { return a->IsBefore(*b); }),
            EditKind::kExact);
  const absl::StatusOr<Values> results =
      edit.builder().Add("split", {&whole, edit.builder().Constant(Tensor::Vector(sections))}, {{"axis", axis}},
                         static_cast<int>(parts.size()));
  if (!results.ok()) return;
  std::vector<Replacement> replacements;
  for (size_t i = 0; i < slices.size(); ++i) replacements.push_back({slices[i]->result(), (*results)[i]});
  edit.Commit(replacements, slices);
}

}  // namespace

absl::Status MergeSiblingSlices(PassContext& context) {
  constexpr size_t kMostParts = 64;
  // By the ids of the tensor and of the region's end, and the axis.
  std::map<std::array<int64_t, 3>, std::vector<Part>> groups;
  for (Node* slice : context.graph.NodesOf("slice")) {
    const auto part =
        slice->is_erased() || slice->operand(0)->is_constant() ? std::nullopt : PartOf(*slice, context.registry);
    if (part)
      groups[{slice->operand(0)->id(), slice->parent()->terminator()->id(), part->first}].push_back(part->second);
  }
  for (auto& [key, parts] : groups) {
    if (parts.size() <= kMostParts) MergeIntoSplit(context, *parts[0].slice->operand(0), key[2], parts);
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
