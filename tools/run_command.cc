// run, bench and verify.
#include <chrono>
#include <fstream>

#include "graphfuse/tools/commands.h"
#include "graphfuse/tools/json.h"
#include "graphfuse/tools/profile_report.h"

namespace graphfuse {
namespace {

using Clock = std::chrono::steady_clock;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Of this program alone: getrusage would also count the one that started it. 0 where the system does not say.
double PeakMegabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

absl::StatusOr<Model> LoadToRun(const std::filesystem::path& path, LoadOptions options) {
  options.read.inline_functions = true;
  return Load(path, options);
}

absl::StatusOr<Session> OpenSession(const Arguments& arguments, std::shared_ptr<Profile> profile = nullptr) {
  GF_ASSIGN_OR_RETURN(Model model, LoadToRun(arguments.model, arguments.load));
  ExecutorOptions executor = arguments.executor;
  executor.profile = std::move(profile);
  return Session::Create(std::move(model),
                         {executor, arguments.no_optimize ? std::nullopt : std::optional(arguments.optimize)});
}

// The arrays of one of the files, or else the first generated ones that the model takes.
absl::StatusOr<Feed> FeedFor(const Session& session, const Arguments& arguments, size_t file = 0) {
  if (!arguments.inputs.empty()) {
    GF_ASSIGN_OR_RETURN(NamedTensors inputs, ReadNpz(arguments.inputs[file]));
    return Feed{arguments.inputs[file], std::move(inputs)};
  }
  for (int attempt = 0; attempt < kFeedAttempts; ++attempt) {
    GF_ASSIGN_OR_RETURN(NamedTensors inputs, At(arguments.model, GenerateFeed(*session.model().graph, attempt)));
    const absl::Status status = session.Run(inputs).status();
    if (status.ok()) return Feed{arguments.model, std::move(inputs)};
    if (!absl::IsInvalidArgument(status)) return At(arguments.model, status);
  }
  return Invalid("{}: the model rejects every generated input; give --inputs or --input-shape", arguments.model);
}

Json TypesOf(const NamedTensors& tensors) {
  Json types = Json::object();
  for (const auto& [name, tensor] : tensors) types[name] = tensor.type().ToString();
  return types;
}

std::string SpellTypes(const NamedTensors& tensors, std::string_view separator) {
  return Join(
      tensors, [](const NamedTensor& each) { return SpellName(each.name) + ": " + each.tensor.type().ToString(); },
      separator);
}

}  // namespace

absl::Status RunCommand(const Arguments& arguments) {
  if (arguments.inputs.size() > 1) return absl::FailedPreconditionError("--inputs takes one file here");
  GF_ASSIGN_OR_RETURN(const Session session, OpenSession(arguments));
  if (arguments.inputs.empty() && !session.model().graph->inputs().empty())
    return absl::FailedPreconditionError("--inputs is required (see --help)");
  GF_ASSIGN_OR_RETURN(const Feed feed, FeedFor(session, arguments));
  GF_ASSIGN_OR_RETURN(const NamedTensors outputs, At(feed.name, session.Run(feed.inputs)));
  std::vector<std::filesystem::path> inputs = session.model().files;
  inputs.emplace_back(feed.name);
  if (!arguments.output.empty()) GF_RETURN_IF_ERROR(WriteNpz(arguments.output, outputs, inputs));
  arguments.json ? PrintJson({{"outputs", TypesOf(outputs)}}) : fmt::print("{}\n", SpellTypes(outputs, "\n"));
  return absl::OkStatus();
}

absl::Status BenchCommand(const Arguments& arguments) {
  if (arguments.profile && arguments.executor.device != Device::kCpu)
    return absl::FailedPreconditionError("--profile is for the CPU");
  const Clock::time_point opened = Clock::now();
  const std::shared_ptr<Profile> profile = arguments.profile ? std::make_shared<Profile>() : nullptr;
  GF_ASSIGN_OR_RETURN(const Session session, OpenSession(arguments, profile));
  const auto run = [&](const Feed& feed) { return At(feed.name, session.Run(feed.inputs).status()); };
  std::vector<Feed> feeds;
  GF_ASSIGN_OR_RETURN(feeds.emplace_back(), FeedFor(session, arguments));
  GF_RETURN_IF_ERROR(run(feeds[0]));
  const double first_answer = MillisecondsSince(opened);
  for (size_t file = 1; file < arguments.inputs.size(); ++file) {
    GF_ASSIGN_OR_RETURN(feeds.emplace_back(), FeedFor(session, arguments, file));
  }
  const Feed& feed = feeds[0];
  GF_RETURN_IF_ERROR(run(feed));
  if (profile) profile->Take();
  std::vector<double> times, device_times;
  for (const Clock::time_point begin = Clock::now(); times.size() < std::max<size_t>(feeds.size(), arguments.runs) ||
                                                     MillisecondsSince(begin) < 1e3 * arguments.seconds;) {
    const std::optional<double> worked = session.device_milliseconds();
    const Clock::time_point start = Clock::now();
    GF_RETURN_IF_ERROR(run(feeds[times.size() % feeds.size()]));
    times.push_back(MillisecondsSince(start));
    if (worked) device_times.push_back(*session.device_milliseconds() - *worked);
  }
  std::ranges::sort(times);
  std::ranges::sort(device_times);
  const double median = times[times.size() / 2], slow = times[times.size() * 99 / 100];
  Json json = {{"median_ms", median},
               {"min_ms", times[0]},
               {"p99_ms", slow},
               {"first_answer_ms", first_answer},
               {"peak_mb", PeakMegabytes()},
               {"runs", times.size()},
               {"threads", session.threads()},
               {"inputs", TypesOf(feed.inputs)}};
  std::string place = fmt::format("on {} threads", session.threads());
  if (!device_times.empty()) {
    json["device_ms"] = device_times[device_times.size() / 2];
    place = fmt::format("({:.3f} ms on the card, without the copies)", json["device_ms"].get<double>());
  }
  if (arguments.json) {
    if (profile) json["profile"] = ProfileJson(profile->Take(), times.size());
    PrintJson(json);
  } else {
    if (profile) fmt::print("{}\n", ProfileTable(profile->Take(), times.size()));
    fmt::print("{}\nmedian {:.3f} ms, best {:.3f} ms, p99 {:.3f} ms over {} runs {}; first answer after {:.0f} ms\n",
               SpellTypes(feed.inputs, ", "), median, times[0], slow, times.size(), place, first_answer);
  }
  return absl::OkStatus();
}

absl::StatusOr<Verification> VerifyAgainst(const std::filesystem::path& other_model, const Arguments& arguments) {
  GF_ASSIGN_OR_RETURN(Model original, LoadToRun(arguments.model, arguments.load));
  GF_ASSIGN_OR_RETURN(Model other, other_model.empty() ? LoadToRun(arguments.model, arguments.load)
                                                       : LoadToRun(other_model, {arguments.load.read}));
  // The original always runs as it is, on the CPU. On a card the other runs as `run` would run it.
  const SessionOptions as_it_is{{arguments.executor.threads}, std::nullopt};
  const bool on_card = arguments.executor.device != Device::kCpu;
  GF_ASSIGN_OR_RETURN(const Session second,
                      Session::Create(std::move(other), on_card ? SessionOptions{arguments.executor} : as_it_is));
  GF_ASSIGN_OR_RETURN(const Session first, Session::Create(std::move(original), as_it_is));
  VerifyOptions options = arguments.verify;
  options.precision = arguments.executor.precision;
  for (const std::string& path : arguments.inputs) {
    GF_ASSIGN_OR_RETURN(options.feeds.emplace_back(Feed{path}).inputs, ReadNpz(path));
  }
  return Verify(first, second, options);
}

absl::Status FirstFault(const Verification& verification) {
  for (const Comparison& each : verification.comparisons) {
    if (!each.fault.empty())
      return Invalid("the models differ: {}{}{}: {}", SpellName(each.output), each.feed.empty() ? "" : " on ",
                     each.feed, each.fault);
  }
  return absl::OkStatus();
}

absl::Status VerifyCommand(const Arguments& arguments) {
  if (arguments.other_model.empty() && arguments.executor.device == Device::kCpu)
    return absl::FailedPreconditionError("other is required (see --help)");
  GF_ASSIGN_OR_RETURN(const Verification verification, VerifyAgainst(arguments.other_model, arguments));
  Json rows = Json::array();
  for (const Comparison& each : verification.comparisons) {
    rows.push_back({{"feed", each.feed}, {"output", each.output}, {"error", each.error}, {"fault", each.fault}});
    const std::string verdict = each.fault.empty() ? fmt::format("error {:.1e}", each.error) : each.fault;
    if (!arguments.json) fmt::print("{}  {}: {}\n", each.feed, SpellName(each.output), verdict);
  }
  if (arguments.json) PrintJson({{"agree", verification.agrees()}, {"comparisons", rows}});
  if (!arguments.json && verification.agrees()) fmt::print("The models agree.\n");
  return FirstFault(verification);
}

}  // namespace graphfuse
