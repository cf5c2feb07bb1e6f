// Recognises the argument of gelu's erf or tanh, however its polynomial is spelled.
#include <cmath>
#include <numbers>

#include "graphfuse/ir/functions.h"
#include "graphfuse/passes/fuse/fuse.h"

namespace graphfuse {
namespace {

constexpr int kMaxDepth = 8;

using Cubic = std::array<double, 4>;  // From the constant term up.

std::optional<Cubic> Times(const Cubic& a, const Cubic& b) {
  Cubic product = {};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// `value` as a polynomial in x.
std::optional<Cubic> Expand(const Value& value, const Value& x, int depth) {
  if (&value == &x) return Cubic{0, 1};
  if (const Tensor* data = value.data()) {
    const bool is_scalar =
        data->size() == 1 && (data->rank() == 0 || (x.type().has_rank() && data->rank() <= x.type().rank()));
    return is_scalar ? std::optional(Cubic{data->ToVector<double>()[0]}) : std::nullopt;
  }
  const Node* node = value.producer();
  if (node == nullptr || !node->op().starts_with("elementwise_") || depth > kMaxDepth) return std::nullopt;
  std::optional<Cubic> a = Expand(*node->operand(0), x, depth + 1);
  const std::optional<Cubic> b = a ? Expand(*node->operand(1), x, depth + 1) : std::nullopt;
  if (!b) return std::nullopt;
  if (node->op() == "elementwise_mul") return Times(*a, *b);
  if (node->op() == "elementwise_add") {
    std::ranges::transform(*a, *b, a->begin(), std::plus());
    return a;
  }
  if (node->op() == "elementwise_div" && *b == Cubic{b->front()}) return Times(*a, {1 / b->front()});
  const std::optional<Cubic> square = node->op() == "elementwise_pow" ? Times(*a, *a) : std::nullopt;
  return !square || *b == Cubic{2} ? square : *b == Cubic{3} ? Times(*square, *a) : std::nullopt;
}

// gelu_form(t, x): 'erf' or 'tanh' if gelu(x) is x * (t + 1) / 2 in that form.
absl::StatusOr<Term> GeluForm(const Values& values, Builder*) {
  const Node* node = values[0]->producer();
  if (node == nullptr || (node->op() != "erf" && node->op() != "tanh")) return Term();
  const double root = std::sqrt(2 / std::numbers::pi);
  const Cubic wanted = node->op() == "erf" ? Cubic{0, 1 / std::numbers::sqrt2} : Cubic{0, root, 0, root * 0.044715};
  const std::optional<Cubic> actual = Expand(*node->operand(0), *values[1], 0);
  const auto near = [&](double a, double b) { return IsNear(a, b, values[1]->type().dtype); };
  return actual && std::ranges::equal(*actual, wanted, near) ? Term(std::string(node->op())) : Term();
}

}  // namespace

Callbacks ActivationCallbacks() { return {{"gelu_form", OnTensors(2, GeluForm)}}; }

}  // namespace graphfuse
