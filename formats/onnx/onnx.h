// The ONNX format.
#pragma once

#include "graphfuse/formats/model.h"

namespace graphfuse::onnx {

// Fills in the graph and the envelope of a model that has its path and its registry.
absl::Status ReadOnnx(Model& model, const ReadOptions& options);

}  // namespace graphfuse::onnx
