#pragma once

#include "graphfuse/formats/model.h"

namespace graphfuse {

// Makes the named values of the graph's body its inputs and its outputs, and drops what they do not need. An empty list
// leaves that side as it is, but for the inputs that the cut makes needless.
absl::Status Cut(Model& model, const Strings& inputs, const Strings& outputs);

}  // namespace graphfuse
