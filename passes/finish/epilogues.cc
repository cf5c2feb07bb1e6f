#include <cmath>

#include "graphfuse/ir/functions.h"
#include "graphfuse/passes/finish/finish.h"

namespace graphfuse {
namespace {

// A fused op, and the nodes that it would replace: the product first.
struct Candidate {
  Value* result() const { return nodes.back()->result(); }

  std::vector<Node*> nodes;
  Attributes attributes;
  Value* residual = nullptr;
  std::optional<Tensor> gain, shift;
};

// The attributes of the op `activation` that does what the node does to its first operand.
std::optional<Attributes> AsActivation(const Node& node) {
  const auto named = [](std::string_view type, double alpha = 0, double beta = 0) {
    Attributes attributes{{"activation_type", std::string(type)}};
    if (alpha != 0) attributes.Set("alpha", alpha);
    if (beta != 0) attributes.Set("beta", beta);
    return attributes;
  };
  const std::string_view op = node.op();
  const Attributes& own = node.attributes();
  if (Contains(std::array{"relu", "hard_swish", "sigmoid", "tanh", "silu"}, op)) return named(op);
  if (op == "gelu") return named(own.Get<bool>("approximate") ? "gelu_tanh" : "gelu");
  if (op == "leaky_relu") return named(op, own.Get<double>("alpha"));
  if (op == "hard_sigmoid") return named(op, own.Get<double>("slope"), own.Get<double>("offset", 0.5));
  if (op != "clip") return std::nullopt;
  std::array<double, 2> bounds = {-HUGE_VAL, HUGE_VAL};
  for (size_t i = 0; i < bounds.size(); ++i) {
    const Value* bound = node.operand(i + 1);
    if (bound && (!bound->data() || bound->data()->size() != 1)) return std::nullopt;
    if (bound) bounds[i] = bound->data()->ToVector<double>()[0];
  }
  return bounds[0] <= bounds[1] ? std::optional(named(op, bounds[0], bounds[1])) : std::nullopt;
}

// The node's other operand, if it is `op` and has just one that is x.
Value* OtherOperand(const Node& node, std::string_view op, const Value* x) {
  return node.op() == op ? node.operand(node.operand(0) == x ? 1 : 0) : nullptr;
}

// A tensor that is added to x, unless one of the two is known to be broadcast.
Value* AsResidual(const Node& node, const Value* x) {
  Value* other = OtherOperand(node, "elementwise_add", x);
  if (!other || other->is_constant() || !other->type().has_rank() || other->type().rank() != x->type().rank())
    return nullptr;
  const auto alike = [](const Dim& a, const Dim& b) { return a.Is(1) == b.Is(1); };
  return std::ranges::equal(*other->type().shape, *x->type().shape, alike) ? other : nullptr;
}

// The constant that `op` applies to x, as one number for each channel.
std::optional<Tensor> AsPerChannel(const Node& node, std::string_view op, const Value* x, int channel_axis) {
  const Value* other = OtherOperand(node, op, x);
  const Dim& channels = x->type().dim(channel_axis);
  if (!other || !other->data() || !channels.is_static() || other->type().rank() > x->type().rank()) return std::nullopt;
  const Tensor& data = *other->data();
  if (data.size() == 1) return Tensor::Vector(Floats(channels.value(), data.ToVector<double>()[0])).To(data.dtype());
  const std::optional<Dims> aligned =
      AlignShape(*other->type().shape, x->type().rank(), node.attributes().Get<int64_t>("axis", -1));
  const bool fits = aligned && channels.Is(data.size()) && (*aligned)[channel_axis] == channels;
  return fits ? std::optional(data.Reshaped({data.size()})) : std::nullopt;
}

bool AddActivation(Candidate& candidate, const Node& node) {
  const std::optional<Attributes> activation = AsActivation(node);
  if (!activation || candidate.attributes.Find("activation_type")) return false;
  for (const auto& [name, value] : *activation) candidate.attributes.Set(name, value);
  return true;
}

// activation(fc) + residual
bool GrowFc(Candidate& candidate, const Node& node) {
  if (candidate.residual) return false;
  return AddActivation(candidate, node) || (candidate.residual = AsResidual(node, candidate.result()));
}

// activation(conv + residual) * gain + shift, or with the residual last
bool GrowConv(Candidate& candidate, const Node& node) {
  const Value* x = candidate.result();
  if (candidate.attributes.Find("residual_last")) return false;
  const bool has_affine = candidate.gain || candidate.shift;
  if (!has_affine && AddActivation(candidate, node)) return true;
  if (Value* residual = candidate.residual ? nullptr : AsResidual(node, x)) {
    candidate.residual = residual;
    if (candidate.nodes.size() > 1) candidate.attributes.Set("residual_last", true);
    return true;
  }
  const bool scales = node.op() == "elementwise_mul";
  if (scales ? has_affine : candidate.shift.has_value()) return false;
  const int channel_axis = candidate.attributes.Get<bool>("channels_last") ? x->type().rank() - 1 : 1;
  std::optional<Tensor>& numbers = scales ? candidate.gain : candidate.shift;
  numbers = AsPerChannel(node, scales ? "elementwise_mul" : "elementwise_add", x, channel_axis);
  return numbers.has_value();
}

// Grows `start` along its only readers, and makes the longest fused op that is not refused.
void Fuse(PassContext& context, std::string_view op, Candidate start, bool (*grow)(Candidate&, const Node&)) {
  const Node& product = *start.nodes[0];
  if (!IsFloat(product.result()->type().dtype)) return;
  std::vector<Candidate> candidates = {std::move(start)};
  while (candidates.back().result()->uses().size() == 1 && candidates.back().result()->type().has_rank()) {
    Candidate longer = candidates.back();
    Node* reader = longer.result()->uses()[0].node;
    if (reader->parent() != product.parent() || !grow(longer, *reader)) break;
    longer.nodes.push_back(reader);
    candidates.push_back(std::move(longer));
  }
  for (; candidates.size() > 1; candidates.pop_back()) {
    Candidate& candidate = candidates.back();
    Edit edit(context, *candidate.nodes.back(), EditKind::kRounds);
    Values operands = {product.operand(0), product.operand(1), product.operand(2), candidate.residual};
    for (const std::optional<Tensor>& numbers : {candidate.gain, candidate.shift})
      operands.push_back(numbers ? edit.builder().Constant(*numbers) : nullptr);
    while (operands.back() == nullptr) operands.pop_back();
    const absl::StatusOr<Value*> fused = edit.builder().Make(op, operands, candidate.attributes);
    std::ranges::reverse(candidate.nodes);
    const Refusal why =
        fused.ok() ? edit.Commit(std::array{Replacement{candidate.nodes[0]->result(), *fused}}, candidate.nodes)
                   : MessageOf(fused.status());
    if (!why) return;
    const int count = static_cast<int>(candidate.nodes.size());
    if (context.near_misses)
      context.near_misses->push_back(
          {std::string(context.pass), std::string(candidate.nodes[0]->name()), count, count, *why});
  }
}

}  // namespace

absl::Status FuseFcEpilogues(PassContext& context) {
  if (!context.target.Lists("fc")) return absl::OkStatus();
  ForEachNode(context, "fc", [&](Node& fc) { Fuse(context, "fc", {{&fc}, fc.attributes(), fc.operand(3)}, GrowFc); });
  return absl::OkStatus();
}

absl::Status FuseConvEpilogues(PassContext& context) {
  if (!context.target.Lists("fused_conv")) return absl::OkStatus();
  for (const std::string_view op : {"conv", "conv_transpose"}) {
    ForEachNode(context, op, [&](Node& conv) {
      Candidate start{{&conv}, conv.attributes()};
      if (op == "conv_transpose") start.attributes.Set("transposed", true);
      Fuse(context, "fused_conv", std::move(start), GrowConv);
    });
  }
  return absl::OkStatus();
}

}  // namespace graphfuse
