#include "graphfuse/api/graphfuse.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "graphfuse/api/cut.h"
#include "graphfuse/ops/infer_types.h"
#include "graphfuse/passes/passes.h"

namespace graphfuse {
namespace {

Strings InputNames(const Graph& graph) {
  Strings names;
  for (const Value* input : graph.inputs()) names.push_back(input->name());
  return names;
}

absl::StatusOr<size_t> IndexOfInput(const Graph& graph, const std::string& name) {
  const auto found = std::ranges::find(graph.inputs(), name, &Value::name);
  if (found != graph.inputs().end()) return found - graph.inputs().begin();
  return Invalid("the model has no input {}; its inputs are {}", Quote(name), Join(InputNames(graph), SpellName));
}

absl::Status SetInputShape(Graph& graph, const InputShape& shape) {
  GF_ASSIGN_OR_RETURN(const size_t index, IndexOfInput(graph, shape.name));
  Value& input = *graph.inputs()[index];
  Type type{input.type().dtype, shape.dims};
  if (!Compatible(type, input.type()))
    return Invalid("the input {} is {}, so it cannot be {}", SpellName(shape.name), input.type().ToString(),
                   type.ToString());
  for (int i = 0; i < type.rank(); ++i) {
    if (type.dim(i).is_unknown())
      (*type.shape)[i] = input.type().has_rank() ? input.type().dim(i) : Dim::Symbol(AnonymousSymbol(shape.name, i));
  }
  Rewriter(graph).SetType(input, std::move(type));
  return absl::OkStatus();
}

absl::StatusOr<Target> FindTarget(const std::string& name, const OpRegistry& registry) {
  if (Contains(Target::BuiltInNames(), name) || (!Contains(name, '/') && !Contains(name, '.')))
    return Target::BuiltIn(name, registry);
  GF_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(name));
  return Target::Parse({name, text}, registry);
}

absl::StatusOr<std::vector<Pass>> SelectPasses(const OptimizeOptions& options, const Target& target,
                                               const OpRegistry& registry) {
  GF_ASSIGN_OR_RETURN(std::vector<Pass> passes, BuiltInPasses(registry));
  passes.insert(passes.begin(), options.extra_passes.begin(), options.extra_passes.end());
  std::ranges::stable_sort(passes, {}, &Pass::stage);
  Strings names;
  for (const Pass& pass : passes) names.push_back(pass.name);
  for (const Strings& named : {options.passes.value_or(Strings()), options.skip}) {
    for (const std::string& name : named) {
      if (!Contains(names, name)) return UnknownName("pass", name, names);
    }
  }
  for (const std::string& name : target.wanted_passes()) {
    if (!Contains(names, name)) return At(target.PlaceOf(""), UnknownName("pass", name, names));
  }
  if (Contains(options.skip, kLegalizePass))
    return Invalid("{} cannot be skipped: without it the output would not load", kLegalizePass);
  std::erase_if(passes, [&](const Pass& pass) {
    const bool chosen = options.passes ? Contains(*options.passes, pass.name) ||
                                             (pass.name == kLegalizePass && !options.passes->empty())
                                       : !pass.on_request || Contains(target.wanted_passes(), pass.name);
    return !chosen || Contains(options.skip, pass.name);
  });
  return passes;
}

absl::StatusOr<Report> OptimizeFor(Model& model, const FormatLimits& format, const OptimizeOptions& options) {
  GF_ASSIGN_OR_RETURN(const Target target, FindTarget(options.target, *model.registry));
  if (!target.Reads(format.name()))
    return Invalid("{}: target {} does not read {} models", model.path.string(), target.name(), format.name());
  GF_ASSIGN_OR_RETURN(const std::vector<Pass> passes, SelectPasses(options, target, *model.registry));
  Report report{.target = target.name(), .loaded_by = target.LoadedBy(format.name())};
  PassContext context{*model.graph, *model.registry,      target,
                      format,       options.growth_limit, options.explain ? &report.near_misses : nullptr};
  GF_ASSIGN_OR_RETURN(report.passes, At(model.path.native(), RunPasses(passes, context, options.observer)));
  return report;
}

}  // namespace

std::string_view Version() { return GRAPHFUSE_VERSION; }

absl::StatusOr<InputShape> InputShape::Parse(std::string_view text) {
  const size_t sign = text.rfind('=');
  if (sign == std::string_view::npos || sign == 0)
    return Invalid("{} is not of the form NAME=1,3,224,224", Quote(text));
  InputShape shape{std::string(text.substr(0, sign))};
  const std::string list(text.substr(sign + 1));
  for (const absl::string_view part : list.empty() ? std::vector<absl::string_view>() : absl::StrSplit(list, ',')) {
    const std::string item(absl::StripAsciiWhitespace(part));
    if (int64_t size = 0; item == "-1" || item == "?") {
      shape.dims.push_back(Dim::Unknown());
    } else if (absl::SimpleAtoi(item, &size) && size >= 0) {
      shape.dims.emplace_back(size);
    } else if (!item.empty() && IsNameStart(item[0]) && std::ranges::all_of(item, IsNamePart)) {
      shape.dims.push_back(Dim::Symbol(item));
    } else {
      return Invalid("{} in {} is neither a size nor a name", Quote(item), Quote(text));
    }
  }
  if (shape.dims.size() > kMaxRank) return Invalid("{} has more than {} dims", Quote(text), kMaxRank);
  return shape;
}

absl::StatusOr<Model> Load(const std::filesystem::path& path, const LoadOptions& options) {
  GF_ASSIGN_OR_RETURN(Model model, ReadModel(path, options.read));
  const bool cuts = !options.cut_inputs.empty() || !options.cut_outputs.empty();
  if (cuts) GF_RETURN_IF_ERROR(At(model.path.native(), Cut(model, options.cut_inputs, options.cut_outputs)));
  for (const InputShape& shape : options.input_shapes)
    GF_RETURN_IF_ERROR(At(model.path.native(), SetInputShape(*model.graph, shape)));
  if (cuts || !options.input_shapes.empty()) GF_RETURN_IF_ERROR(InferTypes(*model.graph, *model.registry));
  return model;
}

absl::StatusOr<Report> Optimize(Model& model, const OptimizeOptions& options) {
  return OptimizeFor(model, *model.envelope, options);
}

absl::StatusOr<Written> Save(const Model& model, const std::filesystem::path& destination,
                             const WriteOptions& options) {
  std::vector<Pass> passes;
  WriteOptions completed = options;
  completed.standardize = [&](Graph& graph) -> absl::Status {
    if (passes.empty()) {
      GF_ASSIGN_OR_RETURN(passes, BuiltInPasses(*model.registry));
      std::erase_if(passes,
                    [](const Pass& pass) { return pass.stage != Stage::kSimplify && pass.name != kLegalizePass; });
    }
    GF_ASSIGN_OR_RETURN(const Target portable, Target::BuiltIn("portable", *model.registry));
    PassContext context{graph, *model.registry, portable, *model.envelope};
    return RunPasses(passes, context).status();
  };
  return WriteModel(model, destination, completed);
}

absl::StatusOr<Session> Session::Create(Model model, const SessionOptions& options) {
  if (!model.missing_weights.empty())
    return Invalid("{}: this file of weights is missing", model.missing_weights.string());
  if (options.optimize) {
    OptimizeOptions for_runtime = *options.optimize;
    for_runtime.target = "graphfuse";
    GF_RETURN_IF_ERROR(OptimizeFor(model, AnyFormat(*model.registry), for_runtime).status());
  }
  Session session;
  GF_ASSIGN_OR_RETURN(session.executor_,
                      At(model.path.native(), Executor::Create(*model.graph, *model.registry, options.executor)));
  session.model_ = std::move(model);
  return session;
}

absl::StatusOr<NamedTensors> Session::Run(const NamedTensors& inputs) const {
  const Graph& graph = *model_.graph;
  std::vector<Tensor> ordered(graph.inputs().size());
  for (const auto& [name, tensor] : inputs) {
    GF_ASSIGN_OR_RETURN(const size_t index, IndexOfInput(graph, name));
    ordered[index] = tensor;
  }
  GF_ASSIGN_OR_RETURN(std::vector<Tensor> results, executor_->Run(ordered));
  NamedTensors outputs;
  for (size_t i = 0; i < results.size(); ++i) outputs.push_back({graph.output_names()[i], std::move(results[i])});
  return outputs;
}

}  // namespace graphfuse
