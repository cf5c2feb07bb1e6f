// Consecutive elementwise steps run as one chain, in the layout that their inputs have.
#include "graphfuse/runtime/cpu/conv_rules.h"
#include "graphfuse/runtime/cpu/element_op.h"
#include "graphfuse/runtime/cpu/op_rules.h"

namespace graphfuse::cpu {
namespace {

using kernels::ElementwiseChain;

struct Member {
  const Step* step;
  ElementOp op;

  bool is_binary() const { return std::holds_alternative<kernels::BinaryOp>(op.op); }
  int buffer() const { return step->outputs[0].buffer; }
};
using Members = absl::InlinedVector<Member, 4>;

// The member that makes `slot`, or the end.
Members::const_iterator MakerOf(const Members& members, const Slot& slot) {
  return std::ranges::find(members, slot.buffer, &Member::buffer);
}

// The longest run of steps from `first` on of which only the last result is needed elsewhere.
Members ChainFrom(const Lowering& lowering, const Step& first) {
  Members members;
  size_t length = 1;
  int inputs = 0;
  const auto is_inside = [&](const Step* reader) { return std::ranges::count(members, reader, &Member::step) > 0; };
  const auto stays_inside = [&](const Member& member) {
    return std::ranges::all_of(lowering.Readers(member.step->outputs[0]), is_inside);
  };
  for (const Step* step = &first; step != nullptr && members.size() < ElementwiseChain::kMaxLinks;
       step = lowering.After(*step)) {
    const std::optional<ElementOp> op = ElementOpOf(CallOf(*step));
    if (!op || step->outputs[0].type.shape != first.outputs[0].type.shape) break;
    bool fits = true;
    for (const Slot& slot : step->inputs) {
      const bool is_made = MakerOf(members, slot) != members.end();
      fits &= !is_made || slot.type.shape == first.outputs[0].type.shape;
    }
    const Member member{step, *op};
    inputs += MakerOf(members, step->inputs[op->a]) == members.end();
    inputs += member.is_binary() && MakerOf(members, step->inputs[op->b]) == members.end();
    if (!fits || inputs > ElementwiseChain::kMaxInputs) break;
    members.push_back(member);
    if (std::all_of(members.begin(), members.end() - 1, stays_inside)) length = members.size();
  }
  members.erase(members.begin() + length, members.end());
  return members;
}

// A copy in the chain's order is quicker than reading across the grain.
View AlongOrder(Lowering& lowering, const View& view, const Order& order) {
  const auto inner = std::find_if(order.rbegin(), order.rend(), [&](int64_t axis) { return view.dims[axis] > 1; });
  if (inner == order.rend() || view.strides[*inner] == 0 || view.strides[*inner] == 1) return view;
  return lowering.Arrange(view.Distinct(), order).Broadcast(view.dims);
}

void LowerChain(Lowering& lowering, const Step& first) {
  if (LowerGatedConv(lowering, first)) return;
  const Members members = ChainFrom(lowering, first);
  std::vector<View> inputs;
  std::vector<ElementOp> links;
  for (const Member& member : members) {
    lowering.Absorb(*member.step);
    // The results of links count down from -1 until the number of inputs is known.
    const auto number = [&](int operand) -> int {
      const auto maker = MakerOf(members, member.step->inputs[operand]);
      if (maker != members.end()) return -1 - static_cast<int>(maker - members.begin());
      const View view = ReadBroadcast(lowering, *member.step, operand);
      if (std::ranges::count(inputs, view) == 0) inputs.push_back(view);
      return static_cast<int>(std::ranges::find(inputs, view) - inputs.begin());
    };
    links.push_back({member.op.op, number(member.op.a), member.is_binary() ? number(member.op.b) : 0});
  }
  for (ElementOp& link : links) {
    for (int* operand : {&link.a, &link.b}) {
      if (*operand < 0) *operand = static_cast<int>(inputs.size()) - 1 - *operand;
    }
  }
  const Order order = OrderOfLargest(inputs);
  std::vector<Ints> strides;
  for (View& input : inputs) {
    input = AlongOrder(lowering, input, order);
    strides.push_back(InOrder(input.strides, order));
  }
  const View y = lowering.Allocate(members.back().step->outputs[0], order, Packing::kRows);
  const std::vector<std::span<const int64_t>> spans(strides.begin(), strides.end());
  ElementwiseChain chain(InOrder(y.dims, order), InOrder(y.strides, order), spans, std::move(links));
  lowering.Emit({"elementwise"}, inputs, {y}, [chain = std::move(chain)](const KernelArgs& a) {
    std::array<const float*, ElementwiseChain::kMaxInputs> from;
    for (size_t i = 0; i < a.inputs.size(); ++i) from[i] = a.in(i);
    chain.Run(std::span(from).first(a.inputs.size()), a.out(), a.pool);
  });
}

constexpr OpRule Chained(std::string_view op) {
  return {op, [](const OpCall& call, const Type&) { return ElementOpOf(call).has_value(); }, LowerChain};
}

constexpr OpRule kRules[] = {
    Chained("elementwise_add"),
    Chained("elementwise_sub"),
    Chained("elementwise_mul"),
    Chained("elementwise_div"),
    Chained("elementwise_max"),
    Chained("elementwise_min"),
    Chained("elementwise_pow"),
    Chained("prelu"),
    Chained("relu"),
    Chained("hard_swish"),
    Chained("silu"),
    Chained("sigmoid"),
    Chained("tanh"),
    Chained("gelu"),
    Chained("clip"),
    Chained("leaky_relu"),
    Chained("hard_sigmoid"),
    Chained("exp"),
    Chained("erf"),
    Chained("sqrt"),
    Chained("reciprocal"),
    Chained("abs"),
    Chained("neg"),
    Chained("scale"),
    Chained("activation"),
};

}  // namespace

std::span<const OpRule> ElementwiseRules() { return kRules; }

}  // namespace graphfuse::cpu
