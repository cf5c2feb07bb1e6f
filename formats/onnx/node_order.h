#pragma once

#include <vector>

#include "graphfuse/formats/onnx/model.pb.h"
#include "graphfuse/ir/status.h"

namespace graphfuse::onnx {

using WireNodes = google::protobuf::RepeatedPtrField<wire::Node>;

// The file's order, but with each node after those that it reads from. Files should be sorted, and those that were
// edited by hand often are not. Fails on a cycle, and on a name that two nodes write.
absl::StatusOr<std::vector<wire::Node*>> SortNodes(WireNodes& nodes);

}  // namespace graphfuse::onnx
