// Keeps the bytes of weights out of protobuf messages, which would copy them. A tensor message holds the index of its
// payload instead, and the payloads go from the input files to the output files without passing through memory.
#pragma once

#include <filesystem>
#include <vector>

#include "graphfuse/formats/model.h"
#include "graphfuse/formats/onnx/model.pb.h"

namespace graphfuse::onnx {

using Payloads = std::vector<Tensor>;

// Smaller tensors stay in their messages.
inline constexpr size_t kLeastPayload = 1024;

// Parses `model.path`, and adds the files of external data to the model's. Returns whether there were any.
absl::StatusOr<bool> ParseModelFile(Model& model, wire::Model& message, Payloads& payloads);

// Writes `name`, with the payloads in it, or in `name`.data if `external` or if they would not fit.
absl::Status WriteModelFile(wire::Model& message, const Payloads& payloads, bool external,
                            const std::filesystem::path& name, OutputFiles& files);

}  // namespace graphfuse::onnx
