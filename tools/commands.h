// The subcommands, apart from the parsing of their flags.
#pragma once

#include <string>

#include "graphfuse/api/verify.h"

namespace graphfuse {

struct Arguments {
  std::string model, other_model, output, at, target_name;
  Strings inputs, requirements;
  LoadOptions load;
  OptimizeOptions optimize;
  WriteOptions write;
  VerifyOptions verify;
  ExecutorOptions executor;
  double seconds = 1;
  int runs = 5;
  bool json = false, text = false, no_optimize = false, verify_first = false, profile = false;
};

// A status of FailedPrecondition means wrong usage.
absl::Status OptimizeCommand(const Arguments& arguments);
absl::Status ExplainCommand(const Arguments& arguments);
absl::Status RunCommand(const Arguments& arguments);
absl::Status BenchCommand(const Arguments& arguments);
absl::Status VerifyCommand(const Arguments& arguments);
absl::Status InspectCommand(const Arguments& arguments);
absl::Status PassesCommand(const Arguments& arguments);
absl::Status TargetsCommand(const Arguments& arguments);

// Compares the model of `arguments` with another, both as they are, on the feeds and with the tolerances given there.
absl::StatusOr<Verification> VerifyAgainst(const std::filesystem::path& other_model, const Arguments& arguments);
absl::Status FirstFault(const Verification& verification);

}  // namespace graphfuse
