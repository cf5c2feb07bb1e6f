// The calls that most users need: Load, Optimize, Save and Session.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphfuse/formats/model.h"
#include "graphfuse/formats/npz.h"
#include "graphfuse/rewrite/pass_manager.h"
#include "graphfuse/runtime/executor.h"

namespace graphfuse {

std::string_view Version();

// A promise about an input. Dims with one name are equal, in all inputs.
struct InputShape {
  // From "x=1,3,H,W". A dim of -1 or ? stays as the model has it.
  static absl::StatusOr<InputShape> Parse(std::string_view text);

  std::string name;
  Dims dims;
};

struct LoadOptions {
  ReadOptions read;
  Strings cut_inputs, cut_outputs;  // See Cut.
  std::vector<InputShape> input_shapes;
};

// `path` is any of the model's files, or its folder.
absl::StatusOr<Model> Load(const std::filesystem::path& path, const LoadOptions& options = {});

struct OptimizeOptions {
  std::string target = "portable";  // A built-in target's name, or a target file.
  // If set, only these passes run, in their usual order. Legalization runs whenever any pass does.
  std::optional<Strings> passes;
  Strings skip;
  std::vector<Pass> extra_passes;  // Each runs before the built-in passes of its stage.
  int64_t growth_limit = kDefaultGrowthLimit;
  bool explain = false;  // Whether to record near misses.
  PassObserver observer;
};

struct Report {
  std::string target;
  std::vector<PassRecord> passes;
  std::vector<NearMiss> near_misses;
  Strings loaded_by;  // The runtimes that load the result, as far as the target says.
};

// On failure the model may be partly rewritten, and should be dropped.
absl::StatusOr<Report> Optimize(Model& model, const OptimizeOptions& options = {});

// `destination` is a file or a folder. See WriteModel.
absl::StatusOr<Written> Save(const Model& model, const std::filesystem::path& destination,
                             const WriteOptions& options = {});

struct SessionOptions {
  ExecutorOptions executor;
  // How to optimize for our runtime first, if at all. The target is always `graphfuse`.
  std::optional<OptimizeOptions> optimize = OptimizeOptions();
};

class Session {
 public:
  // Unimplemented, with the ops' names, if the executor cannot run the model.
  static absl::StatusOr<Session> Create(Model model, const SessionOptions& options = {});

  const Model& model() const { return model_; }
  int threads() const { return executor_->threads(); }
  std::optional<double> device_milliseconds() const { return executor_->device_milliseconds(); }
  // Inputs in any order. The outputs are in the model's.
  absl::StatusOr<NamedTensors> Run(const NamedTensors& inputs) const;

 private:
  Model model_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace graphfuse
