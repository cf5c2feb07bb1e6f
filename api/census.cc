#include "graphfuse/api/census.h"

#include "graphfuse/formats/binding.h"

namespace graphfuse {

Census Census::Of(const Model& model) {
  Census census;
  model.graph->body().Walk([&](const Node& node) {
    if (node.op() == kLoadOp || node.op() == kStoreOp || node.op() == kPackOp) return;
    ++census.total;
    ++census.ops[std::string(node.op())];
    if (node.is_opaque()) ++census.opaque[{std::string(node.op()), node.provenance().opaque_reason}];
  });
  for (const std::filesystem::path& file : model.files) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file, error);
    census.file_bytes += error ? 0 : size;
  }
  return census;
}

}  // namespace graphfuse
