// A model as it was read: its graph, and what its format needs to write it again.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graphfuse/compat/target.h"
#include "graphfuse/formats/output_files.h"

namespace graphfuse {

struct WriteOptions {
  // If false, even an unchanged node is written from its core op. That tests the bindings.
  bool replay = true;
  // For ONNX: whether the weights go into a file of their own. By default as in the input. Past 2 GB they always do.
  std::optional<bool> external_data;
  // For ONNX, where each fused op of ours comes with a function: turns the graph of one into standard ops.
  std::function<absl::Status(Graph&)> standardize;
  // Sees the written model before it is moved into place. If it fails, nothing is.
  std::function<absl::Status(const std::filesystem::path&)> check;
};

// All of a model that is not its graph: metadata, versions and the records of its original ops.
class Envelope : public FormatLimits {
 public:
  // Whether the graph may be written with other inputs and outputs than it was read with.
  virtual bool CanChangeInterface() const { return false; }
  // Writes the model file `name`, and those that belong to it. Fails if the name does not suit the format.
  virtual absl::Status Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                             OutputFiles& files) const = 0;
};

struct Model {
  std::unique_ptr<OpRegistry> registry;
  std::unique_ptr<Graph> graph;
  std::unique_ptr<Envelope> envelope;
  std::filesystem::path path;                // The model file.
  std::vector<std::filesystem::path> files;  // That, and the files of its weights.
  std::filesystem::path missing_weights;     // Where the weights would be, if they are absent.
  bool named_by_folder = false;
};

struct ReadOptions {
  std::vector<std::filesystem::path> op_defs;  // More definition files, or folders of them.
  // For ONNX. Local functions are otherwise kept as they are, and the executor cannot run them.
  bool inline_functions = false;
  bool constant_initializers = false;  // Initializers that are also inputs stop being inputs.
};

// `path` is any of the model's files, or its folder. The graph is verified and its types are inferred.
absl::StatusOr<Model> ReadModel(const std::filesystem::path& path, const ReadOptions& options = {});

// A model from the text form.
absl::StatusOr<Model> ParseModel(std::string_view text, const ReadOptions& options = {});

struct Written {
  std::filesystem::path model;
  size_t bytes = 0;  // Of the model and its weights.
  Strings notes;
};

// `destination` is the model file, or a folder in which that keeps its name. If the model was named by its folder, the
// other files there are copied too. All files appear, or none; an input is never replaced.
absl::StatusOr<Written> WriteModel(const Model& model, const std::filesystem::path& destination,
                                   const WriteOptions& options = {});

}  // namespace graphfuse
