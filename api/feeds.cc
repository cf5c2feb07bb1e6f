#include "graphfuse/api/feeds.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <random>

#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

struct Sizes {
  int64_t first, other;  // Of the first axis, and of the others.
  int64_t step;          // Between one named dim and the next, so that a mix-up of two shows.
};
constexpr std::array<Sizes, kFeedAttempts> kAttempts = {{{2, 7, 2},
                                                         {1, 19, 0},
                                                         {3, 4, 1},
                                                         {2, 32, 32},
                                                         {1, 64, 0},
                                                         {2, 32, 0},
                                                         {1, 96, 0},
                                                         {1, 224, 0},
                                                         {1, 320, 0},
                                                         {2, 2, 0},
                                                         {1, 1, 0},
                                                         {1, 640, 0}}};

// The rows of the smallest table that `input` indexes, as it is or reshaped, sliced or cast.
std::optional<int64_t> TableRows(const Value& input) {
  std::optional<int64_t> rows;
  absl::flat_hash_set<const Value*> seen;
  for (std::vector<const Value*> pending = {&input}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const auto& [node, operand] : seen.insert(value).second ? value->uses() : std::span<const Use>()) {
      const std::string_view op = node->op();
      const Primitive* primitive = FindPrimitive(op);
      if ((op == "embedding" || op == "gather") && operand == 1) {
        const Type& table = node->operand(0)->type();
        const auto axis = node->attributes().Get<int64_t>("axis");
        if (!table.has_rank() || axis >= table.rank() || axis < -table.rank() || !table.dim(axis).is_static()) continue;
        rows = std::min(rows.value_or(table.dim(axis).value()), table.dim(axis).value());
      } else if (operand == 0 &&
                 (op == "cast" || op == "identity" || (primitive && primitive->moves != Primitive::Moves::kNothing))) {
        pending.insert(pending.end(), node->results().begin(), node->results().end());
      }
    }
  }
  return rows;
}

Tensor Uniform(DType dtype, const Ints& shape, double low, double high, uint64_t seed) {
  std::mt19937_64 bits(seed);
  std::uniform_real_distribution<double> draw(low, IsFloat(dtype) ? high : high + 1);
  Floats elements(Product(shape));
  for (double& element : elements) element = IsFloat(dtype) ? draw(bits) : std::floor(draw(bits));
  return Tensor::Of(elements, shape).To(dtype);
}

}  // namespace

absl::StatusOr<InputRange> InputRange::Parse(std::string_view text) {
  const size_t sign = text.rfind('=');
  InputRange range{std::string(text.substr(0, sign))};
  const Strings ends = absl::StrSplit(std::string(text.substr(sign + 1)), ',');
  if (sign == std::string_view::npos || ends.size() != 2 || !absl::SimpleAtod(ends[0], &range.low) ||
      !absl::SimpleAtod(ends[1], &range.high) || !std::isfinite(range.high - range.low) || range.low > range.high) {
    return Invalid("{} is not of the form NAME=LOW,HIGH", Quote(text));
  }
  return range;
}

absl::StatusOr<NamedTensors> GenerateFeed(const Graph& graph, int attempt, const std::vector<InputRange>& ranges) {
  for (const InputRange& range : ranges) {
    if (std::ranges::count(graph.inputs(), range.name, &Value::name) == 0)
      return Invalid("the model has no input {}", Quote(range.name));
  }
  const Sizes& sizes = kAttempts[attempt % kFeedAttempts];
  StringMap<int64_t> chosen;
  int64_t named = 0;
  NamedTensors feed;
  for (const Value* input : graph.inputs()) {
    const Type& type = input->type();
    // An input with a default is a weight, for which noise is no valid value.
    if (input->initial_data() && !FindNamed(ranges, input->name())) continue;
    if (!type.has_rank())
      return Invalid("the input {} has no declared shape; give one, or real inputs", SpellName(input->name()));
    Ints shape;
    for (int axis = 0; axis < type.rank(); ++axis) {
      const std::string symbol(type.dim(axis).symbol_name().value_or(""));
      // Dims that the model leaves unnamed may well have to agree between inputs.
      const bool anonymous = symbol.empty() || symbol == AnonymousSymbol(input->name(), axis);
      if (!anonymous && !chosen.contains(symbol))
        chosen[symbol] = axis == 0 ? sizes.first : sizes.other + named++ * sizes.step;
      shape.push_back(type.dim(axis).is_static() ? type.dim(axis).value()
                      : !anonymous               ? chosen[symbol]
                      : axis == 0                ? sizes.first
                                                 : sizes.other);
    }
    GF_RETURN_IF_ERROR(At(input->name(), ByteSize(type.dtype, shape).status()));
    const uint64_t seed = 1000 * uint64_t{static_cast<uint32_t>(attempt)} + feed.size();
    const InputRange* range = FindNamed(ranges, input->name());
    const auto top = static_cast<double>(std::max<int64_t>(TableRows(*input).value_or(2), 1) - 1);
    feed.push_back({input->name(), range                 ? Uniform(type.dtype, shape, range->low, range->high, seed)
                                   : IsFloat(type.dtype) ? Tensor::Random(type.dtype, shape, seed)
                                                         : Uniform(type.dtype, shape, 0, top, seed)});
  }
  return feed;
}

}  // namespace graphfuse
