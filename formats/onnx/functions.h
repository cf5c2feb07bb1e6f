// The local functions that let any runtime run our fused ops.
#pragma once

#include "graphfuse/formats/onnx/envelope.h"

namespace graphfuse::onnx {

class Functions {
 public:
  // Writes a graph of standard ops.
  using WriteBody = std::function<absl::Status(const Graph&, wire::Graph&)>;

  // Drops the functions of our domain from `model`, but for those that an opaque node of `graph` still calls.
  Functions(const Graph& graph, const OnnxEnvelope& envelope, const WriteOptions& options, WriteBody write_body,
            wire::Model& model);

  // The name of the function that computes `node`. Nodes whose decompositions are the same share one.
  absl::StatusOr<std::string> For(const Node& node);

 private:
  absl::StatusOr<wire::Function> Make(const Node& node) const;

  const OnnxEnvelope& envelope_;
  const WriteOptions& options_;
  WriteBody write_body_;
  wire::Model& model_;
  StringSet names_;
  StringMap<std::string> by_call_, by_body_;
};

}  // namespace graphfuse::onnx
