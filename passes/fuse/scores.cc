// What can be proved about the scores of attention and their masks.
#include <cmath>

#include "graphfuse/ops/primitive.h"
#include "graphfuse/passes/fuse/fuse.h"
#include "graphfuse/passes/simplify/index_maps.h"

namespace graphfuse {
namespace {

constexpr int kMaxDepth = 8;
constexpr int64_t kMostScanned = 1 << 22;

bool IsOneOf(const Node& node, std::initializer_list<std::string_view> ops) { return Contains(ops, node.op()); }

bool ComesFromProduct(const Value& value, int depth) {
  const Node* node = value.producer();
  if (node == nullptr || depth > kMaxDepth) return false;
  if (node->op() == "matmul") return !node->operand(1)->is_constant();
  return IsOneOf(*node, {"elementwise_add", "elementwise_mul", "elementwise_div", "where", "cast"}) &&
         std::ranges::any_of(node->operands(),
                             [&](const Value* operand) { return ComesFromProduct(*operand, depth + 1); });
}

// A bound on the magnitude that masks can give to a value. A product counts as small: it is away from overflow.
double ReachOf(const Value& value, int depth) {
  if (value.type().dtype == DType::kBool) return 1;
  if (const Tensor* data = value.data()) return data->size() <= kMostScanned ? data->LargestMagnitude() : HUGE_VAL;
  const Node* node = value.producer();
  if (node == nullptr || depth > kMaxDepth) return HUGE_VAL;
  const auto of = [&](int operand) { return ReachOf(*node->operand(operand), depth + 1); };
  if (node->op() == "matmul") return 1;
  if (node->op() == "where") return std::max(of(1), of(2));
  if (node->op() == "elementwise_mul") return of(0) * of(1);
  if (IsOneOf(*node, {"elementwise_add", "elementwise_sub"})) return of(0) + of(1);
  if (node->op() == "elementwise_div" && node->operand(1)->data() && node->operand(1)->data()->size() == 1)
    return of(0) / of(1);
  const bool moves = IsReshape(node->op()) || IsOneOf(*node, {"expand", "transpose", "slice", "gather", "embedding"});
  const bool widens = node->op() == "cast" && !IsHalf(value.type().dtype);
  return moves || widens ? of(0) : HUGE_VAL;
}

bool IsLowerTriangle(const Tensor& mask, int64_t queries, int64_t keys) {
  if (mask.size() != queries * keys || mask.size() > kMostScanned) return false;
  const std::vector<double> elements = mask.ToVector<double>();
  for (int64_t i = 0; i < mask.size(); ++i) {
    const bool seen = i % keys <= i / keys + keys - queries;
    if (mask.dtype() == DType::kBool ? elements[i] != seen : seen ? elements[i] != 0 : elements[i] != -HUGE_VAL)
      return false;
  }
  return true;
}

// is_causal(mask, q, k): whether the mask is sdpa's `causal`, and no more. q and k are [..., length, width].
absl::StatusOr<Term> IsCausal(const Values& values, Builder*) {
  if (!std::ranges::all_of(values,
                           [](const Value* each) { return each->type().has_rank() && each->type().rank() >= 2; }))
    return false;
  const Value& mask = *values[0];
  const Dims& shape = *mask.type().shape;
  const Dim &queries = values[1]->type().dim(-2), &keys = values[2]->type().dim(-2);
  if (mask.type().dim(-2) != queries || mask.type().dim(-1) != keys ||
      !Product(std::span(shape).first(shape.size() - 2)).Is(1))
    return false;
  if (mask.data()) return IsLowerTriangle(*mask.data(), queries.value(), keys.value());
  const std::optional<IndexMap> margin = MarginOf(mask);
  return margin && margin->offset == keys - queries && margin->steps.end()[-2].Is(1) && margin->steps.back().Is(-1);
}

}  // namespace

Callbacks ScoreCallbacks() {
  return {
      {"is_scores", OnTensors(1, [](const Values& values, Builder*) { return Term(ComesFromProduct(*values[0], 0)); })},
      {"mask_reach", OnTensors(1, [](const Values& values, Builder*) { return Term(ReachOf(*values[0], 0)); })},
      {"is_causal", OnTensors(3, IsCausal)}};
}

}  // namespace graphfuse
