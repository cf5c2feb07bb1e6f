// NumPy's .npz archives.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfuse/ir/tensor.h"

namespace graphfuse {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

// Real numbers and bools of any width, byte order and memory order, compressed or not.
absl::StatusOr<NamedTensors> ReadNpz(const std::filesystem::path& path);

// The file appears whole or not at all, and never in place of one of `inputs`. bf16, which NumPy lacks, becomes f32.
absl::Status WriteNpz(const std::filesystem::path& path, const NamedTensors& arrays,
                      const std::vector<std::filesystem::path>& inputs = {});

}  // namespace graphfuse
