#include "graphfuse/tools/command_line.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <new>

#include "graphfuse/kernels/cpu/simd.h"
#include "graphfuse/tools/commands.h"

namespace graphfuse {
namespace {

enum ExitStatus : uint8_t { kSuccess, kBadInput, kWrongUsage, kCannotRun };

int Fail(std::string message, ExitStatus status) {
  // Whatever a path or a name holds, the message is one line of plain text.
  std::ranges::replace_if(
      message, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  fmt::print(stderr, "graphfuse: {}\n", message);
  return status;
}

template <typename T>
void AddParsedOption(CLI::App& command, const std::string& flag, std::vector<T>& list, const std::string& form,
                     const std::string& help) {
  const auto parse = [flag, &list](const Strings& texts) {
    for (const std::string& text : texts) {
      absl::StatusOr<T> item = T::Parse(text);
      if (!item.ok()) throw CLI::ValidationError(flag, MessageOf(item.status()));
      list.push_back(*std::move(item));
    }
  };
  command.add_option_function<Strings>(flag, parse, help)->type_name(form)->allow_extra_args(false);
}

CLI::Option* AddList(CLI::App& command, const std::string& flag, const std::function<void(const Strings&)>& take,
                     const std::string& form, const std::string& help) {
  return command.add_option_function<Strings>(flag, take, help)->type_name(form)->allow_extra_args(false);
}

void AddModel(CLI::App& command, Arguments& a) {
  command.add_option("model", a.model, "Any of the model's files, or its folder")->required();
  AddParsedOption(command, "--input-shape", a.load.input_shapes, "NAME=1,3,H,W",
                  "Pins an input's dims. Dims with one name are equal");
  AddList(
      command, "--op-defs", [&](const Strings& paths) { a.load.read.op_defs.assign(paths.begin(), paths.end()); },
      "PATH", "More op definitions: a .pbtxt file, or a folder of them");
  AddList(
      command, "--cut-inputs", [&](const Strings& names) { a.load.cut_inputs = names; }, "A,B",
      "ONNX: makes these values the inputs")
      ->delimiter(',');
  AddList(
      command, "--cut-outputs", [&](const Strings& names) { a.load.cut_outputs = names; }, "A,B",
      "ONNX: makes these values the outputs")
      ->delimiter(',');
  command.add_flag("--constant-initializers", a.load.read.constant_initializers,
                   "ONNX: treats initializers that are also inputs as constants");
}

void AddPasses(CLI::App& command, Arguments& a) {
  const auto only = [&](Strings names) {
    std::erase_if(names, [](const std::string& name) { return name == "none" || name.empty(); });
    a.optimize.passes = std::move(names);
  };
  AddList(command, "--passes", only, "A,B", "Runs only these passes, or with 'none' no pass")->delimiter(',');
  AddList(
      command, "--skip", [&](const Strings& names) { a.optimize.skip = names; }, "A,B", "Leaves out these passes")
      ->delimiter(',');
}

void AddTarget(CLI::App& command, Arguments& a) {
  command
      .add_option("--target", a.optimize.target,
                  fmt::format("What will load the output: {}, or a target file", Join(Target::BuiltInNames())))
      ->capture_default_str();
  command.add_option("--fold-limit", a.optimize.growth_limit, "The bytes by which one rewrite may enlarge the weights")
      ->transform(CLI::AsSizeValue(false))
      ->capture_default_str();
  AddPasses(command, a);
}

void AddThreads(CLI::App& command, Arguments& a) {
  command.add_option("--threads", a.executor.threads, "By default one for each CPU")->check(CLI::Range(1, 1024));
}

template <typename T>
void AddChoice(CLI::App& command, const std::string& flag, T& choice, const Strings& names, const std::string& help) {
  const auto choose = [&choice, names](const std::string& name) {
    choice = static_cast<T>(std::ranges::find(names, name) - names.begin());
  };
  command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names))->default_str(names[0]);
}

void AddDevice(CLI::App& command, Arguments& a) {
  AddChoice(command, "--device", a.executor.device, {"cpu", "cuda"}, "Where the model runs");
  AddChoice(command, "--precision", a.executor.precision, {"f32", "tf32", "f16", "bf16"},
            "With --device cuda: how float32 tensors are stored and multiplied");
}

void AddInputs(CLI::App& command, Arguments& a, const std::string& help) {
  AddList(
      command, "--inputs", [&](const Strings& paths) { a.inputs = paths; }, "FILE.npz", help);
}

void AddSession(CLI::App& command, Arguments& a) {
  AddModel(command, a);
  AddThreads(command, a);
  AddDevice(command, a);
  command.add_flag("--no-optimize", a.no_optimize, "Runs the model as it is");
  command.add_flag_callback("--no-avx512", kernels::DisableAvx512, "Limits the CPU's kernels to AVX2");
  AddPasses(command, a);
}

void AddVerification(CLI::App& command, Arguments& a) {
  AddInputs(command, a, "Real inputs to compare on, in place of generated ones. May be repeated");
  AddParsedOption(command, "--input-range", a.verify.ranges, "NAME=LOW,HIGH",
                  "Generates this input within these bounds");
  command.add_option("--trials", a.verify.trials, "How many inputs to generate")
      ->check(CLI::Range(1, 100000))
      ->capture_default_str();
  command
      .add_option_function<double>(
          "--tolerance", [&](double value) { a.verify.tolerance = value; },
          "The largest relative error that passes (by default 1e-3 for float32)")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--absolute-tolerance", a.verify.absolute_tolerance, "Smaller differences do not count")
      ->check(CLI::NonNegativeNumber);
  AddThreads(command, a);
}

// Wrong names of passes and targets are wrong usage, and are found before a model is read.
absl::Status CheckNames(const OptimizeOptions& options) {
  const bool is_usual = !options.passes && options.skip.empty() && Contains(Target::BuiltInNames(), options.target);
  if (is_usual) return absl::OkStatus();
  GF_ASSIGN_OR_RETURN(Model empty, ParseModel("graph {}"));
  OptimizeOptions trial = options;
  if (Contains(trial.target, '/') || Contains(trial.target, '.')) trial.target = "portable";
  return Optimize(empty, trial).status();
}

}  // namespace

int RunCommandLine(int argc, const char* const* argv) {
  CLI::App app("Optimizes inference models without changing their answers, and runs them.", "graphfuse");
  app.set_version_flag("--version", fmt::format("graphfuse {}", Version()));
  app.require_subcommand(0, 1);
  Arguments a;
  absl::Status (*chosen)(const Arguments&) = nullptr;
  const auto add = [&](const char* name, const char* help, decltype(chosen) run) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
    command.add_flag("--json", a.json, "Prints the result as JSON");
    return command;
  };

  CLI::App& optimize = add("optimize", "Writes a faster model that gives the same answers", OptimizeCommand);
  AddModel(optimize, a);
  optimize.add_option("output,-o,--output", a.output, "A file, or a folder in which the model keeps its name")
      ->required();
  AddTarget(optimize, a);
  AddList(
      optimize, "--require", [&](const Strings& texts) { a.requirements = texts; }, "PASS=N",
      "Fails unless the pass makes N rewrites or more");
  optimize.add_flag_function(
      "--external-data,!--no-external-data", [&](int64_t count) { a.write.external_data = count > 0; },
      "ONNX: keeps the weights in a file of their own. By default as in the input");
  optimize.add_flag("--inline-functions", a.load.read.inline_functions,
                    "ONNX: replaces calls of local functions by their bodies");
  optimize.add_flag("--verify", a.verify_first, "Writes the output only if it agrees with the input in our executor");
  AddVerification(optimize, a);
  optimize
      .add_flag("!--no-replay", a.write.replay, "Writes every op from its core op, to test the format's definitions")
      ->group("");

  CLI::App& run = add("run", "Runs a model", RunCommand);
  AddSession(run, a);
  AddInputs(run, a, "The inputs, by name");
  run.add_option("-o,--outputs", a.output, "Where to write the outputs")->type_name("FILE.npz");

  CLI::App& bench = add("bench", "Times a model", BenchCommand);
  AddSession(bench, a);
  AddInputs(bench, a, "The inputs, by name. Several files are used in turn. By default they are generated");
  bench.add_option("--seconds", a.seconds, "How long to keep timing")
      ->check(CLI::Range(0.0, 86400.0))
      ->capture_default_str();
  bench.add_option("--runs", a.runs, "The least number of timed runs")
      ->check(CLI::Range(1, 100'000'000))
      ->capture_default_str();
  bench.add_flag("--profile", a.profile, "Also shows the time, GFLOP/s and bytes of each node, on the CPU");

  CLI::App& verify = add("verify", "Checks that two models give the same answers", VerifyCommand);
  AddModel(verify, a);
  verify.add_option("other", a.other_model, "The model to compare with it. With --device cuda, by default itself");
  AddVerification(verify, a);
  AddDevice(verify, a);

  CLI::App& inspect = add("inspect", "Shows a model's inputs, outputs and ops", InspectCommand);
  AddModel(inspect, a);
  inspect.add_flag("--text", a.text, "Prints the whole graph in the text form");

  CLI::App& explain = add("explain", "Says why passes did not fire where they nearly did", ExplainCommand);
  AddModel(explain, a);
  AddTarget(explain, a);
  explain.add_option("--at", a.at, "Only the near misses at this value");

  add("passes", "Lists the passes, in the order in which they run", PassesCommand);
  add("targets", "Lists the targets, or prints one", TargetsCommand)
      .add_option("name", a.target_name, "The target whose file to print");

  try {
    app.parse(argc, argv);
    if (chosen == nullptr) return fmt::print(stderr, "{}", app.help()), kWrongUsage;
    if (const absl::Status names = CheckNames(a.optimize); !names.ok()) return Fail(MessageOf(names), kWrongUsage);
    if (a.executor.device == Device::kCpu && a.executor.precision != Precision::kF32)
      return Fail("--precision needs --device cuda", kWrongUsage);
    // Past a limit on file size, a write should fail like any other, so that the staged files are removed.
    std::signal(SIGXFSZ, SIG_IGN);
    const absl::Status status = chosen(a);
    if (status.ok()) return kSuccess;
    return Fail(MessageOf(status), absl::IsFailedPrecondition(status) ? kWrongUsage
                                   : absl::IsUnimplemented(status)    ? kCannotRun
                                                                      : kBadInput);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Fail(fmt::format("{} (see --help)", error.what()), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return Fail(fmt::format("{}: out of memory", a.model), kBadInput);
  } catch (const std::exception& error) {
    return Fail(error.what(), kBadInput);
  }
}

}  // namespace graphfuse
