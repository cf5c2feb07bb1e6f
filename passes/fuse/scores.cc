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

// The product of queries and keys that a value is made from, or null.
const Node* ProductBehind(const Value& value, int depth) {
  const Node* node = value.producer();
  if (node == nullptr || depth > kMaxDepth) return nullptr;
  if (node->op() == "matmul") return node->operand(1)->is_constant() ? nullptr : node;
  if (!IsOneOf(*node, {"elementwise_add", "elementwise_mul", "elementwise_div", "where", "cast"})) return nullptr;
  for (const Value* operand : node->operands()) {
    if (const Node* product = ProductBehind(*operand, depth + 1)) return product;
  }
  return nullptr;
}

// The x of which a value is a projection by constants, rearranged. With `every_row`, none of its rows may be dropped.
const Value* ProjectedFrom(const Value* value, bool every_row) {
  const auto is_finite = [](const Value* operand) { return operand->data() && operand->data()->AllFinite(); };
  for (int depth = 0; depth < 2 * kMaxDepth && value->producer() != nullptr; ++depth) {
    const Node& node = *value->producer();
    if (node.operands().empty()) break;
    if (IsOneOf(node, {"fc", "matmul"})) {
      const auto is_fixed = [](const Value* operand) { return !operand || operand->is_constant(); };
      const bool projects = std::ranges::all_of(node.operands().subspan(1), is_fixed) &&
                            node.attributes().Get<std::string>("activation_type").empty();
      return projects ? node.operand(0) : nullptr;
    }
    const bool is_arithmetic = IsOneOf(node, {"elementwise_add", "elementwise_mul", "elementwise_div"});
    // Not a divisor: dividing by an infinity gives a finite number.
    const int other = is_arithmetic && node.op() != "elementwise_div" && node.operand(0)->is_constant();
    const bool keeps_rows = IsReshape(node.op()) || IsOneOf(node, {"transpose", "expand", "rotary_embedding"}) ||
                            (is_arithmetic && is_finite(node.operand(1 - other)));
    if (!keeps_rows && (every_row || !IsOneOf(node, {"slice", "gather", "split"}))) break;
    value = node.operand(other);
  }
  return nullptr;
}

// is_self_attention(scores, v): whether q, k and v are projections of one tensor.
absl::StatusOr<Term> IsSelfAttention(const Values& values, Builder*) {
  const Node* product = ProductBehind(*values[0], 0);
  const Value* source = ProjectedFrom(values[1], true);
  const auto shares_it = [&](const Value* operand) {
    const Value* own = ProjectedFrom(operand, false);
    // A classifier's last layer projects only some rows into queries.
    return own == source || (own && own->producer() && IsOneOf(*own->producer(), {"slice", "gather"}) &&
                             own->producer()->operand(0) == source);
  };
  return product != nullptr && source != nullptr && std::ranges::all_of(product->operands(), shares_it);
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
  return {{"is_scores",
           OnTensors(1, [](const Values& values, Builder*) { return Term(ProductBehind(*values[0], 0) != nullptr); })},
          {"mask_reach", OnTensors(1, [](const Values& values, Builder*) { return Term(ReachOf(*values[0], 0)); })},
          {"is_self_attention", OnTensors(2, IsSelfAttention)},
          {"is_causal", OnTensors(3, IsCausal)}};
}

}  // namespace graphfuse
