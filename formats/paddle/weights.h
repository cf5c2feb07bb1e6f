// Paddle's weight files. A combined file is tensor records back to back, in the order of their names, with no index.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "graphfuse/formats/model.h"

namespace graphfuse::paddle {

struct Weight {
  Type declared;
  Tensor record;  // The bytes of the whole record, if it comes from a file.
  Tensor data;    // Holds nothing if the weight is absent, has LoD, or has a dtype that we do not compute with.
};

struct Weights {
  enum class Layout : uint8_t {
    kNone,    // The program stores nothing.
    kAbsent,  // Its weights were not supplied, so the output must fit them as they are.
    kSealed,  // They hold something other than tensors, so their files are copied as they are.
    kCombined,
    kSeparate,
  };

  // False if the set of weights must stay as it is.
  bool can_change() const { return layout == Layout::kCombined || layout == Layout::kSeparate; }

  Layout layout = Layout::kNone;
  std::filesystem::path combined_file;
  std::map<std::string, Weight> by_name;
};

// Finds the files of `weights`, which hold their names and declared types, and checks each record against its type.
// Adds those files to the model's. A weight with an unknown rank is taken to be no tensor.
absl::Status ReadWeights(Model& model, Weights& weights);

// Writes `kept` as the weights of the model file `name`, in the layout that suits the name and the original.
absl::Status WriteWeights(const Weights& original, const std::filesystem::path& original_model,
                          const std::map<std::string, Weight>& kept, const std::filesystem::path& name,
                          OutputFiles& files);

}  // namespace graphfuse::paddle
