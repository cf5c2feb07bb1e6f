#include "graphfuse/ops/infer_types.h"

#include "graphfuse/ir/rewriter.h"
#include "graphfuse/ops/semantics.h"

namespace graphfuse {
namespace {

// Loops and variables are solved by widening until nothing changes. Past these bounds, shapes are given up at once.
constexpr int kMaxRounds = 8, kMaxLoopDepth = 4;

// Joins `more` into `type`. True if that lost anything.
bool Widen(Type& type, const Type& more) {
  const Type joined = Join(type, more);
  const auto same = [](const Dim& a, const Dim& b) { return a == b || a.is_unknown(); };
  const bool lost = joined.dtype != type.dtype || joined.has_rank() != type.has_rank() ||
                    (type.shape && !std::ranges::equal(*type.shape, *joined.shape, same));
  type = joined;
  return lost;
}

// A variable may be read in a later turn of a loop, when a local symbol stands for another size.
Type WithoutLocals(const Type& type) {
  Type stable = type.WithoutContents();
  if (stable.shape) std::ranges::replace_if(*stable.shape, &Dim::HasLocalSymbol, Dim::Unknown());
  return stable;
}

class Inference {
 public:
  Inference(Graph& graph, const OpRegistry& registry) : rewriter_(graph), registry_(registry) {}

  absl::Status Run() {
    const Graph& graph = rewriter_.graph();
    for (const Value* variable : graph.variables()) {
      if (const Tensor* initial = variable->initial_data()) {
        variables_[variable].type = initial->type().WithoutContents();
      } else if (variable->is_persistent()) {
        variables_[variable].type = variable->type();
      }
    }
    for (int round = 1; stale_; ++round) {
      stale_ = false;
      status_ = absl::OkStatus();
      for (auto& [variable, state] : variables_) {
        state.was_read = false;
        if (round > kMaxRounds) state.type = Type();
      }
      Infer(graph.body(), 0);
    }
    for (Value* variable : graph.variables()) {
      if (const std::optional<Type>& type = variables_[variable].type) rewriter_.SetType(*variable, *type);
    }
    return status_;
  }

 private:
  struct Variable {
    std::optional<Type> type;  // The join of all that is stored in it.
    bool was_read = false;
  };

  void Infer(const Region& region, int depth) {
    for (Node& node : region) {
      if (node.op() == "loop") {
        InferLoop(node, depth + 1);
        continue;
      }
      for (const Region* nested : node.regions()) Infer(*nested, depth);
      if (node.op() == kLoadOp) {
        rewriter_.SetType(*node.result(), Read(*node.operand(0)));
      } else if (node.op() == kStoreOp) {
        Write(*node.operand(0), node.operand(1)->type());
      } else if (node.op() == "bind_view") {
        const Type source = Read(*node.operand(1));
        Write(*node.operand(0), node.operand(2) ? Type{source.dtype} : source);
      } else if (node.op() == "branch") {
        for (size_t i = 0; i < node.results().size(); ++i) {
          rewriter_.SetType(*node.result(i),
                            Join(node.regions()[0]->results()[i]->type(), node.regions()[1]->results()[i]->type()));
        }
      } else {
        InferByRule(node);
      }
    }
  }

  void InferByRule(Node& node) {
    const OpDef* def = registry_.Find(node.op());
    if (def && node.is_opaque() && def->opaque_reason.empty()) def = nullptr;
    absl::StatusOr<Types> types = def ? InferResults(registry_, CallOf(node, *def)) : Types();
    if (absl::IsInvalidArgument(types.status()) && node.provenance().rewrite > 0)
      status_.Update(At(node.Describe(), types.status()));
    for (size_t i = 0; i < node.results().size(); ++i) {
      Type type = types.ok() && i < types->size() ? std::move((*types)[i]) : Type();
      // The decomposition of an opaque op gives its types, and not its values.
      if (node.is_opaque()) type.contents.reset();
      if (type.dtype == DType::kUnknown) type.dtype = node.result(i)->type().dtype;
      rewriter_.SetType(*node.result(i), std::move(type));
    }
  }

  void InferLoop(Node& node, int depth) {
    const Region& body = *node.regions()[0];
    const size_t count = body.arguments().size() - 2;
    std::vector<Type> state;
    for (size_t i = 0; i < count; ++i) {
      const Type& start = node.operand(i + 2)->type();
      state.push_back(depth > kMaxLoopDepth ? Type{start.dtype} : start.WithoutContents());
    }
    // The counter is a scalar, unless the model declares it as a vector of one.
    const bool counts_in_vector = body.arguments()[0]->type().StaticShape() == Ints{1};
    rewriter_.SetType(*body.arguments()[0], {DType::kI64, Dims(counts_in_vector, 1)});
    rewriter_.SetType(*body.arguments()[1], {DType::kBool});
    for (bool changed = true; std::exchange(changed, false);) {
      for (size_t i = 0; i < count; ++i) rewriter_.SetType(*body.arguments()[i + 2], state[i]);
      Infer(body, depth);
      for (size_t i = 0; i < count; ++i) changed |= Widen(state[i], body.results()[i + 1]->type());
    }
    for (size_t i = 0; i < node.results().size(); ++i) {
      // With no turn at all, the stacked rows have no shape to speak of.
      rewriter_.SetType(*node.result(i), i < count ? state[i] : Type{body.results()[i + 1]->type().dtype});
    }
  }

  Type Read(const Value& variable) {
    Variable& state = variables_[&variable];
    state.was_read = true;
    if (!state.type) state.type = Type{variable.type().dtype};
    return *state.type;
  }

  void Write(const Value& variable, const Type& type) {
    Variable& state = variables_[&variable];
    if (!state.type) state.type = WithoutLocals(type);
    stale_ |= Widen(*state.type, type) && state.was_read;
  }

  Rewriter rewriter_;
  const OpRegistry& registry_;
  absl::flat_hash_map<const Value*, Variable> variables_;
  bool stale_ = true;
  absl::Status status_;
};

Refusal JudgeRegions(const Node& node) {
  const size_t results = node.results().size();
  for (const Region* region : node.regions()) {
    const size_t takes = region->arguments().size(), gives = region->results().size();
    const size_t state = std::max<size_t>(node.operands().size(), 2) - 2;
    const bool fits = node.op() == "loop" ? takes == state + 2 && gives == results + 1 && results >= state
                                          : takes == 0 && gives == results;
    if (!fits) return "a region's arguments or results do not fit the op";
  }
  return std::nullopt;
}

}  // namespace

absl::Status InferTypes(Graph& graph, const OpRegistry& registry) { return Inference(graph, registry).Run(); }

Refusal JudgeByDefinition(const Node& node, const OpDef& def, Doubt doubt) {
  if (Refusal why = def.compat.Judge(def.compat.ViewOf(node), doubt)) return why;
  if (std::ssize(node.regions()) != def.regions) return fmt::format("it takes {} regions", def.regions);
  const std::vector<SlotCompat>&inputs = def.compat.inputs, &outputs = def.compat.outputs;
  const bool any_number = !outputs.empty() && outputs.back().variadic;
  if (any_number ? node.results().empty() && !outputs.back().optional : node.results().size() != outputs.size()) {
    return fmt::format("it gives {} results", any_number ? "one or more" : std::to_string(outputs.size()));
  }
  for (size_t i = 0; i < node.operands().size(); ++i) {
    const bool wants_variable =
        !node.is_native() && i < inputs.size() && (inputs[i].name == "variable" || inputs[i].name == "source");
    if (node.operand(i) && node.operand(i)->is_variable() != wants_variable) {
      return fmt::format("operand {} must {}be a variable", i, wants_variable ? "" : "not ");
    }
  }
  return JudgeRegions(node);
}

absl::Status CheckAgainstDefinitions(const Graph& graph, const OpRegistry& registry) {
  absl::Status status;
  graph.body().Walk([&](const Node& node) {
    const OpDef* def = registry.Find(node.op());
    if (!status.ok() || (node.is_native() && (node.is_opaque() || def == nullptr))) return;
    if (def == nullptr) {
      status = UnknownName("op", node.op(), registry.Names());
    } else if (Refusal why = JudgeByDefinition(node, *def, Doubt::kPasses)) {
      status = Invalid("{}: {}", node.Describe(), *why);
    }
  });
  return status;
}

}  // namespace graphfuse
