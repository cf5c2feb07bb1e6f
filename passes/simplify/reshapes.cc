#include "graphfuse/ops/primitive.h"
#include "graphfuse/passes/simplify/simplify.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {
namespace {

constexpr size_t kLongestChain = 8;

// A view shares its storage, which no other spelling would.
bool IsPlainReshape(const Node* node) {
  return node && IsReshape(node->op()) && node->op() != "view" && !CheckTouchable(*node, EditKind::kExact);
}

// `to` as a constant operand of reshape. A -1 fails if the other dims are empty, so a new one stands only among
// static dims; `inferred` is where the model has one already.
std::optional<Ints> SpellShape(const Type& from, const Dims& to, int inferred) {
  Ints spelled;
  for (int i = 0; i < std::ssize(to); ++i) {
    if (to[i].Is(0)) return std::nullopt;
    spelled.push_back(to[i].is_static()                                            ? to[i].value()
                      : from.has_rank() && i < from.rank() && from.dim(i) == to[i] ? 0
                                                                                   : -1);
  }
  const auto open = std::ranges::find(spelled, -1);
  if (open == spelled.end()) return spelled;
  const bool safe =
      std::ranges::count(spelled, -1) == 1 && (open - spelled.begin() == inferred || !Contains(spelled, 0));
  return safe ? std::optional(spelled) : std::nullopt;
}

// The axes of `longer` to drop to get `shorter`, if they are all 1.
std::optional<Ints> ExtraOnes(const Dims& longer, const Dims& shorter) {
  Ints axes;
  size_t matched = 0;
  for (int i = 0; i < std::ssize(longer); ++i) {
    if (matched < shorter.size() && longer[i] == shorter[matched]) {
      ++matched;
    } else if (longer[axes.emplace_back(i)] != 1) {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

bool Respell(PassContext& context, Node& node, Value& from, std::string_view op, const std::optional<Ints>& operand,
             const Attributes& attributes = {}) {
  if (!operand) return false;
  Edit edit(context, node, EditKind::kExact);
  const absl::StatusOr<Values> result =
      edit.builder().Add(op, {&from, edit.builder().Constant(Tensor::Vector(*operand))}, attributes);
  return result.ok() && !edit.Replace(node, *result);
}

}  // namespace

void ReplaceByReshape(PassContext& context, Node& node) {
  const Type& type = node.result()->type();
  if (!type.has_rank() || node.result()->uses().empty()) return;
  const Dims& to = *type.shape;
  absl::InlinedVector<Value*, kLongestChain> sources = {node.operand(0)};
  while (sources.size() < kLongestChain && IsPlainReshape(sources.back()->producer()))
    sources.push_back(sources.back()->producer()->operand(0));
  const Value* sizes = node.operand(1);
  const std::optional<Dims>& given = node.op() == "reshape" ? sizes->type().contents : std::nullopt;
  const int inferred = given ? static_cast<int>(std::ranges::find(*given, Dim(-1)) - given->begin()) : -1;

  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    Value& from = **source;
    if (from.type().shape == to && !Edit(context, node, EditKind::kExact).Replace(node, std::array{&from})) return;
    if (&from == node.operand(0) && IsReshape(node.op()) && (sizes == nullptr || sizes->is_constant())) return;
    if (Respell(context, node, from, "reshape", SpellShape(from.type(), to, inferred))) return;
    // Formats differ in these attributes, which mean nothing for sorted axes that are all 1.
    for (const bool flag : {false, true}) {
      if (!from.type().has_rank()) break;
      if (Respell(context, node, from, "unsqueeze", ExtraOnes(to, *from.type().shape), {{"in_turn", flag}})) return;
      if (Respell(context, node, from, "squeeze", ExtraOnes(*from.type().shape, to), {{"lenient", flag}})) return;
    }
  }
}

absl::Status SimplifyReshapes(PassContext& context) {
  context.graph.body().Walk([&](Node& node) {
    if (IsPlainReshape(&node)) ReplaceByReshape(context, node);
  });
  return absl::OkStatus();
}

}  // namespace graphfuse
