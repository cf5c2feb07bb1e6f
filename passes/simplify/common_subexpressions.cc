#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {
namespace {

// Nodes with the same key compute the same thing. Empty if the node is not to be merged.
std::string KeyOf(const Node& node, const OpRegistry& registry) {
  const OpDef* def = node.is_opaque() ? nullptr : registry.Find(node.op());
  if (def == nullptr || !def->pure || def->regions > 0 || node.results().empty()) return "";
  // Shape arithmetic is known by what it gives, however it is spelled. A list is no tensor in some formats.
  const Type& type = node.result()->type();
  if (node.results().size() == 1 && type.contents && std::ranges::none_of(*type.contents, &Dim::is_unknown)) {
    return fmt::format("={}{}{}", node.op() == "pack", type.ToString(), ToString(*type.contents));
  }
  absl::InlinedVector<int, 6> ids = {static_cast<int>(node.results().size()), static_cast<int>(node.operands().size())};
  for (const Value* operand : node.operands()) ids.push_back(operand ? operand->id() : -1);
  if (def->commutative) std::sort(ids.begin() + 2, ids.end());
  std::string key = std::string(node.op()) + '(';
  key.append(reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(int));
  return node.attributes().empty() ? key : key + node.attributes().ToString();
}

bool Merge(PassContext& context, Node& node, const Node& earlier) {
  // A file may leave out a result that nothing read.
  const auto is_there = [&](const Value* result) {
    return result->uses().empty() || !earlier.result(result->result_index())->uses().empty();
  };
  if (!std::ranges::all_of(node.results(), is_there) || std::ranges::any_of(node.results(), IsStored) ||
      CheckTouchable(earlier, EditKind::kExact))
    return false;
  return !Edit(context, node, EditKind::kExact).Replace(node, earlier.results());
}

// `seen` holds the nodes that are visible in the region.
void MergeNodes(PassContext& context, const Region& region, StringMap<Node*>& seen) {
  Strings added;
  for (Node& node : region) {
    for (const Region* nested : node.regions()) MergeNodes(context, *nested, seen);
    std::string key = KeyOf(node, context.registry);
    if (key.empty()) continue;
    Node*& earlier = seen[key];
    if (earlier != nullptr && !earlier->is_erased()) {
      Merge(context, node, *earlier);
      continue;
    }
    earlier = &node;
    if (region.owner() != nullptr) added.push_back(std::move(key));
  }
  for (const std::string& key : added) seen.erase(key);
}

bool HaveSameBits(const Tensor& a, const Tensor& b) {
  constexpr size_t kChunk = 1 << 20;
  for (size_t at = 0; at < a.byte_size(); at += kChunk) {
    const bool same = a.text().substr(at, kChunk) == b.text().substr(at, kChunk);
    for (const Tensor* each : {&a, &b})
      each->storage()->Evict(each->bytes() + at, std::min(kChunk, a.byte_size() - at));
    if (!same) return false;
  }
  return true;
}

template <typename Select>
void MergeConstants(PassContext& context, Select select) {
  // The first bytes tell nearly all weights apart, and the rest then stays on disk.
  constexpr size_t kPrefix = 512, kMostLookAlikes = 16, kLarge = 1 << 20;
  absl::flat_hash_map<std::tuple<DType, Ints, std::string>, std::vector<Value*>> groups;
  // Quantizers and runtimes rewrite the constants of their ops one by one.
  const auto is_free = [](const Use& use) { return !CheckTouchable(*use.node, EditKind::kExact); };
  for (Value* constant : context.graph.constants()) {
    const Tensor* data = constant->data();
    if (data == nullptr || constant->uses().empty() || !select(*data) ||
        !std::ranges::all_of(constant->uses(), is_free))
      continue;
    std::vector<Value*>& group = groups[{data->dtype(), data->shape(), std::string(data->text().substr(0, kPrefix))}];
    // Reading the prefix may have mapped megabytes around it.
    if (data->byte_size() >= kLarge) data->storage()->Evict(data->storage()->data(), data->storage()->size());
    const auto twin =
        std::ranges::find_if(group, [&](const Value* other) { return HaveSameBits(*data, *other->data()); });
    if (twin == group.end()) {
      if (group.size() < kMostLookAlikes) group.push_back(constant);
      continue;
    }
    if ((*twin)->name().empty()) Rewriter::SetName(**twin, constant->name());
    context.rewriter.ReplaceUses(*constant, **twin);
    Rewriter::Release(*constant);
    ++context.rewrites;
  }
}

}  // namespace

absl::Status MergeCommonSubexpressions(PassContext& context) {
  const bool floats_too = context.format.SharesWeights();
  MergeConstants(context, [&](const Tensor& data) {
    return data.size() <= kMaxTracked && (floats_too || !IsFloat(data.dtype()));
  });
  StringMap<Node*> seen;
  MergeNodes(context, context.graph.body(), seen);
  return absl::OkStatus();
}

absl::Status ShareWeights(PassContext& context) {
  if (context.format.SharesWeights())
    MergeConstants(context, [](const Tensor& data) { return data.size() > kMaxTracked; });
  return absl::OkStatus();
}

}  // namespace graphfuse
