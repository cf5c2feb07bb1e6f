// The text form as a model format.
#pragma once

#include "graphfuse/formats/model.h"

namespace graphfuse {

// Fills in the graph and the envelope of a model that has its registry.
absl::Status ReadTextModel(std::string_view text, Model& model);

}  // namespace graphfuse
