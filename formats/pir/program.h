// Paddle 3's PIR format: NAME.json beside NAME.pdiparams, or __model__.json beside a file for each weight.
#pragma once

#include "graphfuse/formats/model.h"

namespace graphfuse::pir {

// Fills in the graph and the envelope of a model that has its path and its registry.
absl::Status ReadProgram(Model& model);

}  // namespace graphfuse::pir
