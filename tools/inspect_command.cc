// inspect, passes and targets.
#include "graphfuse/api/census.h"
#include "graphfuse/ir/text.h"
#include "graphfuse/passes/passes.h"
#include "graphfuse/tools/commands.h"
#include "graphfuse/tools/json.h"

namespace graphfuse {

absl::Status InspectCommand(const Arguments& arguments) {
  GF_ASSIGN_OR_RETURN(const Model model, Load(arguments.model, arguments.load));
  const Graph& graph = *model.graph;
  if (arguments.text) return fmt::print("{}", PrintGraph(graph)), absl::OkStatus();
  const Census census = Census::Of(model);
  Json json = {{"model", model.path.string()}, {"format", model.envelope->name()},
               {"bytes", census.file_bytes},   {"has_weights", model.missing_weights.empty()},
               {"inputs", Json::object()},     {"outputs", Json::object()},
               {"total_ops", census.total},    {"ops", census.ops},
               {"opaque", Json::array()}};
  std::string text = fmt::format("{}: {}, {} bytes{}\ninputs\n", model.path.string(), model.envelope->name(),
                                 census.file_bytes, model.missing_weights.empty() ? "" : ", without its weights");
  const auto add_value = [&](const char* group, const std::string& name, const Value& value) {
    json[group][name] = value.type().ToString();
    text += fmt::format("  {}: {}\n", SpellName(name), value.type().ToString());
  };
  for (const Value* input : graph.inputs()) add_value("inputs", input->name(), *input);
  text += "outputs\n";
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    add_value("outputs", graph.output_names()[i], *graph.outputs()[i]);
  text += fmt::format("{} ops\n", census.total);
  std::vector<std::pair<std::string, int>> ops(census.ops.begin(), census.ops.end());
  std::ranges::stable_sort(ops, std::greater(), &std::pair<std::string, int>::second);
  for (const auto& [op, count] : ops) text += fmt::format("{:>7}  {}\n", count, SpellName(op));
  if (!census.opaque.empty()) text += "kept as they are\n";
  for (const auto& [kind, count] : census.opaque) {
    json["opaque"].push_back({{"op", kind.first}, {"reason", kind.second}, {"count", count}});
    text += fmt::format("{:>7}  {}: {}\n", count, SpellName(kind.first), kind.second);
  }
  arguments.json ? PrintJson(json) : fmt::print("{}", text);
  return absl::OkStatus();
}

absl::Status PassesCommand(const Arguments& arguments) {
  OpRegistry registry;
  GF_RETURN_IF_ERROR(registry.AddBuiltIn("core"));
  GF_ASSIGN_OR_RETURN(const std::vector<Pass> passes, BuiltInPasses(registry));
  Json json = Json::array();
  for (const Pass& pass : passes) {
    json.push_back({{"name", pass.name}, {"stage", NameOf(pass.stage)}, {"doc", pass.doc}});
    if (!arguments.json) fmt::print("{:<40}{:<10}{}\n", pass.name, NameOf(pass.stage), pass.doc);
  }
  if (arguments.json) PrintJson(json);
  return absl::OkStatus();
}

absl::Status TargetsCommand(const Arguments& arguments) {
  if (!arguments.target_name.empty()) {
    const absl::StatusOr<TextFile> file = Target::BuiltInFile(arguments.target_name);
    if (!file.ok()) return absl::FailedPreconditionError(file.status().message());
    arguments.json ? PrintJson({{"name", arguments.target_name}, {"text", file->text}}) : fmt::print("{}", file->text);
    return absl::OkStatus();
  }
  OpRegistry registry;
  GF_RETURN_IF_ERROR(registry.AddBuiltIn("core"));
  Json json = Json::array();
  for (const std::string& name : Target::BuiltInNames()) {
    GF_ASSIGN_OR_RETURN(const Target target, Target::BuiltIn(name, registry));
    Json runtimes = Json::object();
    for (const char* format : {"onnx", "paddle", "pir"}) {
      if (target.Reads(format)) runtimes[format] = target.LoadedBy(format);
    }
    json.push_back({{"name", name}, {"doc", target.doc()}, {"loaded_by", runtimes}});
    if (!arguments.json) fmt::print("{:<14}{}\n", name, target.doc());
  }
  if (arguments.json) PrintJson(json);
  return absl::OkStatus();
}

}  // namespace graphfuse
