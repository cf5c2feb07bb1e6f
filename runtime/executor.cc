#include "graphfuse/runtime/executor.h"

#include <mutex>
#include <set>

#include "graphfuse/ops/semantics.h"
#include "graphfuse/runtime/cpu_backend.h"
#include "graphfuse/runtime/cuda/backend.h"
#include "graphfuse/runtime/plan_cache.h"

namespace graphfuse {
namespace {

// Views of a variable share its cell. Tensors never change: a write puts another one into the cell.
struct Variable {
  std::shared_ptr<Tensor> cell;
  Ints shape;

  Tensor Load() const { return cell ? cell->Reshaped(shape) : Tensor(); }
  void Store(const Tensor& tensor) {
    if (!cell || cell->dtype() != tensor.dtype() || cell->size() != tensor.size()) cell = std::make_shared<Tensor>();
    *cell = tensor;
    shape = tensor.shape();
    if (!tensor.has_data()) cell.reset();
  }
};

absl::Status CheckRunnable(const Graph& graph, const OpRegistry& registry) {
  std::set<std::string_view> lacking;
  graph.body().Walk([&](const Node& node) {
    const OpDef* def = node.is_opaque() ? nullptr : registry.Find(node.op());
    if (def == nullptr || (def->pure && def->regions == 0 && !CanEvaluate(*def)) ||
        (node.is_native() && !def->is_composite()))
      lacking.insert(node.op());
  });
  if (!lacking.empty()) return Unsupported("the executor cannot run {}", Join(lacking, SpellName));
  for (const Value* input : graph.inputs()) {
    if (input->type().dtype == DType::kUnknown)
      return Unsupported("the executor cannot take the input {}, which is no tensor of numbers",
                         SpellName(input->name()));
  }
  for (const auto values : {graph.constants(), graph.variables()}) {
    for (const Value* value : values) {
      const bool absent = value->is_constant() ? !value->data() : value->is_persistent() && !value->initial_data();
      if (!absent || value->uses().empty()) continue;
      if (value->type().dtype != DType::kUnknown) return Invalid("the weight {} is absent", SpellName(value->name()));
      return Unsupported("the executor cannot take the constant {}, which is no tensor of numbers",
                         SpellName(value->name()));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckInputs(std::span<Value* const> declared, std::span<const Tensor> given) {
  StringMap<std::pair<int64_t, const Value*>> sizes;
  for (size_t i = 0; i < declared.size(); ++i) {
    const Type& type = declared[i]->type();
    if (!given[i].has_data()) return Invalid("the input {} is missing", SpellName(declared[i]->name()));
    if (const Type actual = Type::Static(given[i].dtype(), given[i].shape()); !Compatible(type, actual)) {
      return Invalid("the input {} is {}, and the model takes {}", SpellName(declared[i]->name()), actual.ToString(),
                     type.ToString());
    }
    for (int axis = 0; type.has_rank() && axis < type.rank(); ++axis) {
      const std::optional<std::string_view> symbol = type.dim(axis).symbol_name();
      if (!symbol) continue;
      const auto [size, first] = sizes.try_emplace(*symbol, given[i].shape()[axis], declared[i]).first->second;
      if (size == given[i].shape()[axis]) continue;
      return Invalid("the dim {} is {} in {}, but {} in {}", SpellName(*symbol), size, SpellName(first->name()),
                     given[i].shape()[axis], SpellName(declared[i]->name()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> NumberIn(const Tensor& tensor) {
  if (!tensor.has_data() || tensor.size() != 1) return Invalid("a condition or a count is not one number");
  return tensor.ToVector<int64_t>()[0];
}

absl::StatusOr<Tensor> StackRows(const std::vector<Tensor>& rows, const Type& declared) {
  Ints shape = rows.empty() ? declared.StaticShape().value_or(Ints()) : rows[0].shape();
  shape.insert(shape.begin(), std::ssize(rows));
  const DType dtype = rows.empty() ? declared.dtype : rows[0].dtype();
  GF_RETURN_IF_ERROR(ByteSize(dtype, shape).status());
  Tensor stacked(dtype, shape);
  std::byte* to = stacked.mutable_bytes();
  for (const Tensor& row : rows) {
    if (row.shape() != rows[0].shape() || row.dtype() != dtype) return Invalid("the rows of the turns differ in type");
    to = std::copy_n(row.bytes(), row.byte_size(), to);
  }
  return stacked;
}

using Stages = absl::flat_hash_map<const Region*, std::vector<RunStage>>;
using Variables = absl::flat_hash_map<const Value*, Variable>;

// One run of a graph.
class Execution {
 public:
  Execution(const Stages& stages, const PlanResources& resources, PlanCache& plans, Variables& variables)
      : stages_(stages), resources_(resources), plans_(plans), variables_(variables) {}

  absl::StatusOr<std::vector<Tensor>> RunRegion(const Region& region, std::span<const Tensor> arguments = {},
                                                bool repeats = false) {
    SetAll(region.arguments(), arguments);
    for (const RunStage& stage : stages_.at(&region)) {
      if (repeats && stage.is_invariant) continue;
      if (stage.node == nullptr) {
        GF_RETURN_IF_ERROR(RunSegment(stage.segment));
      } else if (absl::Status status = RunNode(*stage.node); !status.ok()) {
        return At(stage.node->Describe(), status);
      }
    }
    return GetAll(region.results());
  }

 private:
  Tensor Get(const Value* value) {
    const auto known = resources_.known.find(value);
    return known != resources_.known.end() ? known->second : values_[value];
  }

  absl::StatusOr<std::vector<Tensor>> GetAll(std::span<const Value* const> values) {
    std::vector<Tensor> tensors;
    for (const Value* value : values) {
      if (!tensors.emplace_back(Get(value)).has_data())
        return Invalid("{} is read before it is written", SpellName(value->name()));
    }
    return tensors;
  }

  void SetAll(std::span<const Value* const> values, std::span<const Tensor> tensors) {
    for (size_t i = 0; i < values.size(); ++i) values_[values[i]] = tensors[i];
  }

  absl::Status RunSegment(const Segment& segment) {
    GF_ASSIGN_OR_RETURN(std::vector<Tensor> inputs, GetAll(segment.inputs));
    for (Tensor& input : inputs) input = input.To(input.dtype());
    GF_ASSIGN_OR_RETURN(const std::shared_ptr<BoundPlan> plan, plans_.For(segment, inputs));
    GF_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, plan->Run(inputs));
    SetAll(segment.outputs, outputs);
    return absl::OkStatus();
  }

  absl::Status RunNode(const Node& node) {
    const std::string_view op = node.op();
    if (op == "loop") return RunLoop(node);
    if (op == "bind_view") return BindView(node);
    if (op == kLoadOp) {
      values_[node.result()] = variables_[node.operand(0)].Load();
    } else if (op == kStoreOp) {
      variables_[node.operand(0)].Store(Get(node.operand(1)));
    } else if (op == "while") {
      for (bool repeats = false;; repeats = true) {
        GF_ASSIGN_OR_RETURN(const int64_t going, NumberIn(variables_[node.operand(0)].Load()));
        if (going == 0) break;
        GF_RETURN_IF_ERROR(RunRegion(*node.regions()[0], {}, repeats).status());
      }
    } else {
      GF_ASSIGN_OR_RETURN(const int64_t number, NumberIn(Get(node.operand(0))));
      if (op == "choose") {
        if (number < 0 || number + 1 >= std::ssize(node.operands())) return Invalid("there is no choice {}", number);
        SetAll(node.results(), std::array{Get(node.operand(number + 1))});
      } else if (op == "branch" || number != 0) {
        GF_ASSIGN_OR_RETURN(const std::vector<Tensor> results, RunRegion(*node.regions()[number == 0]));
        SetAll(node.results(), results);
      }
    }
    return absl::OkStatus();
  }

  absl::Status BindView(const Node& node) {
    Variable view = variables_[node.operand(1)];
    if (!view.cell) return Invalid("{} is read before it is written", SpellName(node.operand(1)->name()));
    if (node.operand(2) != nullptr) {
      GF_ASSIGN_OR_RETURN(const std::vector<Tensor> shape, GetAll(node.operands().subspan(2)));
      const Type source_type = view.Load().type(), shape_type = shape[0].type();
      GF_ASSIGN_OR_RETURN(const Types types,
                          InferResults(resources_.registry, {*resources_.registry.Find("view"),
                                                             node.attributes(),
                                                             {{&source_type}, {&shape_type, shape.data()}}}));
      if (!types[0].StaticShape()) return Invalid("the shape is not valid");
      view.shape = *types[0].StaticShape();
    }
    variables_[node.operand(0)] = std::move(view);
    return absl::OkStatus();
  }

  absl::Status RunLoop(const Node& node) {
    const Region& body = *node.regions()[0];
    const size_t carried = body.arguments().size() - 2;
    GF_ASSIGN_OR_RETURN(const int64_t trips,
                        node.operand(0) ? NumberIn(Get(node.operand(0))) : std::numeric_limits<int64_t>::max());
    GF_ASSIGN_OR_RETURN(std::vector<Tensor> state, GetAll(node.operands().last(carried)));
    state.insert(state.begin(),
                 {Tensor(), node.operand(1) ? Get(node.operand(1)) : Tensor::Scalar<int64_t>(1).To(DType::kBool)});
    std::vector<std::vector<Tensor>> rows(node.results().size() - carried);
    for (int64_t turn = 0; turn < trips; ++turn) {
      GF_ASSIGN_OR_RETURN(const int64_t going, NumberIn(state[1]));
      if (going == 0) break;
      state[0] = Tensor::Scalar(turn).Reshaped(*body.arguments()[0]->type().StaticShape());
      GF_ASSIGN_OR_RETURN(const std::vector<Tensor> results, RunRegion(body, state, /*repeats=*/turn > 0));
      std::copy_n(results.begin(), carried + 1, state.begin() + 1);
      for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(results[1 + carried + i]);
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      GF_ASSIGN_OR_RETURN(state.emplace_back(), StackRows(rows[i], body.results()[1 + carried + i]->type()));
    }
    SetAll(node.results(), std::span(state).subspan(2));
    return absl::OkStatus();
  }

  const Stages& stages_;
  const PlanResources& resources_;
  PlanCache& plans_;
  Variables& variables_;
  absl::flat_hash_map<const Value*, Tensor> values_;
};

class StagedExecutor : public Executor {
 public:
  StagedExecutor(const Graph& graph, const OpRegistry& registry, std::unique_ptr<Backend> backend)
      : graph_(graph), backend_(std::move(backend)), resources_{registry, known_, *backend_} {
    for (const Value* constant : graph.constants()) {
      if (constant->data()) known_[constant] = *constant->data();
    }
    for (const Value* variable : graph.variables()) {
      if (variable->initial_data()) variables_[variable].Store(*variable->initial_data());
      has_state_ |= variable->initial_data() != nullptr || variable->is_persistent();
    }
    stages_[&graph.body()] = Schedule(graph.body(), registry, known_);
    graph.body().Walk([&](const Node& node) {
      for (const Region* region : node.regions()) stages_[region] = Schedule(*region, registry, known_);
    });
  }

  int threads() const override { return backend_->threads(); }
  std::optional<double> device_milliseconds() const override { return backend_->device_milliseconds(); }

  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> inputs) override {
    if (inputs.size() != graph_.inputs().size())
      return Invalid("{} inputs are given, and the model takes {}", inputs.size(), graph_.inputs().size());
    std::vector<Tensor> fed(inputs.begin(), inputs.end());
    for (size_t i = 0; i < fed.size(); ++i) {
      if (const Tensor* standard = graph_.inputs()[i]->initial_data(); standard && !fed[i].has_data())
        fed[i] = *standard;
    }
    GF_RETURN_IF_ERROR(CheckInputs(graph_.inputs(), fed));
    const bool takes_turns = has_state_ || !backend_->is_reentrant();
    const auto turn = takes_turns ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
    Variables own, &variables = has_state_ ? variables_ : own;
    absl::StatusOr<std::vector<Tensor>> outputs =
        Execution(stages_, resources_, plans_, variables).RunRegion(graph_.body(), fed);
    absl::erase_if(variables, [](const auto& entry) { return !entry.first->is_persistent(); });
    return outputs;
  }

 private:
  const Graph& graph_;
  std::unique_ptr<Backend> backend_;
  KnownTensors known_;
  PlanResources resources_;
  Stages stages_;
  PlanCache plans_{resources_};
  bool has_state_ = false;  // Whether a variable holds something before a run.
  std::mutex mutex_;
  Variables variables_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(const Graph& graph, const OpRegistry& registry,
                                                           const ExecutorOptions& options) {
  GF_RETURN_IF_ERROR(CheckRunnable(graph, registry));
  if (options.device == Device::kCuda) {
    GF_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, MakeCudaBackend(options.precision));
    return std::make_unique<StagedExecutor>(graph, registry, std::move(backend));
  }
  if (options.precision != Precision::kF32) return Invalid("on the CPU the precision is always f32");
  return std::make_unique<StagedExecutor>(graph, registry, MakeCpuBackend(registry, options));
}

}  // namespace graphfuse
