// optimize and explain.
#include <absl/strings/numbers.h>

#include <chrono>

#include "graphfuse/api/census.h"
#include "graphfuse/tools/commands.h"
#include "graphfuse/tools/json.h"
#include "graphfuse/tools/progress.h"

namespace graphfuse {
namespace {

namespace fs = std::filesystem;

constexpr size_t kTableRows = 12;

absl::Status CheckRequirement(const std::string& text, const Report& report) {
  const size_t sign = text.find('=');
  const PassRecord* record = FindNamed(report.passes, text.substr(0, sign));
  int least = 0;
  if (sign == std::string::npos || !absl::SimpleAtoi(text.substr(sign + 1), &least) || record == nullptr) {
    return absl::FailedPreconditionError(fmt::format("--require {} is not PASS=N for a pass that runs", Quote(text)));
  }
  if (record->rewrites >= least) return absl::OkStatus();
  return Invalid("{} made {} rewrites, and {} are required; `graphfuse explain` says why", record->name,
                 record->rewrites, least);
}

std::string SpellBytes(size_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? fmt::format("{:.1f} kB", size / 1e3) : fmt::format("{:.1f} MB", size / 1e6);
}

// The ops whose counts changed most.
void PrintTable(Census before, Census after, size_t bytes) {
  Strings changed;
  for (const Census* census : {&before, &after}) {
    for (const auto& [op, count] : std::map(census->ops)) {
      if (before.ops[op] != after.ops[op] && !Contains(changed, op)) changed.push_back(op);
    }
  }
  std::ranges::stable_sort(changed, std::greater(),
                           [&](const std::string& op) { return std::abs(before.ops[op] - after.ops[op]); });
  changed.resize(std::min(changed.size(), kTableRows));
  const auto row = [](std::string_view name, const auto& a, const auto& b) {
    fmt::print("{:<32}{:>10}{:>10}\n", name, a, b);
  };
  row("", "before", "after");
  for (const std::string& op : changed) row(SpellName(op), before.ops[op], after.ops[op]);
  row("all ops", before.total, after.total);
  row("size", SpellBytes(before.file_bytes), SpellBytes(bytes));
}

}  // namespace

absl::Status OptimizeCommand(const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  std::optional<Progress> progress("reading");
  // The process ends next, which frees a large graph far sooner than its destructor would.
  static Model& model = *new Model;
  GF_ASSIGN_OR_RETURN(model, Load(arguments.model, arguments.load));
  const Census before = Census::Of(model);
  OptimizeOptions observed = arguments.optimize;
  observed.observer = [&](const Pass& pass, const Graph&) { progress->Set(pass.name); };
  progress->Set("optimizing");
  GF_ASSIGN_OR_RETURN(const Report report, Optimize(model, observed));
  progress->Set(arguments.verify_first ? "writing and verifying" : "writing");
  for (const std::string& text : arguments.requirements) GF_RETURN_IF_ERROR(CheckRequirement(text, report));
  const Census after = Census::Of(model);
  WriteOptions options = arguments.write;
  if (arguments.verify_first) {
    // The files themselves are verified, before they are moved into place.
    options.check = [&](const fs::path& staged) -> absl::Status {
      GF_ASSIGN_OR_RETURN(const Verification verification, VerifyAgainst(staged, arguments));
      return FirstFault(verification);
    };
  }
  GF_ASSIGN_OR_RETURN(Written written, Save(model, arguments.output, options));
  progress.reset();
  if (!model.missing_weights.empty()) {
    written.notes.push_back(
        fmt::format("there is no {}, so the weights were left as they are; the output still fits them",
                    model.missing_weights.string()));
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (arguments.json) {
    Json passes = Json::object();
    for (const PassRecord& pass : report.passes)
      passes[pass.name] = {{"rewrites", pass.rewrites}, {"seconds", pass.seconds}};
    PrintJson({{"output", written.model.string()},
               {"target", report.target},
               {"loaded_by", report.loaded_by},
               {"seconds", seconds},
               {"before", {{"ops", before.ops}, {"total_ops", before.total}, {"bytes", before.file_bytes}}},
               {"after", {{"ops", after.ops}, {"total_ops", after.total}, {"bytes", written.bytes}}},
               {"passes", passes},
               {"verified", arguments.verify_first},
               {"notes", written.notes}});
    return absl::OkStatus();
  }
  for (const std::string& note : written.notes) fmt::print("note: {}\n", note);
  fmt::print("Wrote {} for target {} in {:.2f} s{}\n", written.model.string(), report.target, seconds,
             arguments.verify_first ? ", verified" : "");
  if (!report.loaded_by.empty()) fmt::print("It loads in {}\n", Join(report.loaded_by));
  PrintTable(before, after, written.bytes);
  return absl::OkStatus();
}

absl::Status ExplainCommand(const Arguments& arguments) {
  GF_ASSIGN_OR_RETURN(Model model, Load(arguments.model, arguments.load));
  OptimizeOptions options = arguments.optimize;
  options.explain = true;
  GF_ASSIGN_OR_RETURN(Report report, Optimize(model, options));
  // Nearly every node is the root of some pattern, so one matched op is news only if it was asked about.
  std::erase_if(report.near_misses, [&](const NearMiss& miss) {
    return arguments.at.empty() ? miss.matched < 2 : miss.node != arguments.at;
  });
  Json misses = Json::array();
  for (const NearMiss& miss : report.near_misses) {
    misses.push_back({{"pass", miss.pass},
                      {"at", miss.node},
                      {"matched", miss.matched},
                      {"wanted", miss.wanted},
                      {"reason", miss.reason}});
    if (!arguments.json) fmt::print("{}\n", miss.ToString());
  }
  if (arguments.json) PrintJson(misses);
  if (!arguments.json && misses.empty()) fmt::print("No near misses.\n");
  return absl::OkStatus();
}

}  // namespace graphfuse
