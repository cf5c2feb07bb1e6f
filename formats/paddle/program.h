// Paddle's ProgramDesc format: .pdmodel and __model__.
#pragma once

#include "graphfuse/formats/model.h"

namespace graphfuse::paddle {

// Fills in the graph and the envelope of a model that has its path and its registry.
absl::Status ReadProgram(Model& model);

}  // namespace graphfuse::paddle
