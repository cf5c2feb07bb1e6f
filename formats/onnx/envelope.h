// What the reader of an ONNX model leaves for its writer.
#pragma once

#include <google/protobuf/arena.h>

#include <deque>

#include "graphfuse/formats/onnx/hooks.h"
#include "graphfuse/formats/onnx/wire.h"

namespace graphfuse::onnx {

inline constexpr std::string_view kDialect = "onnx";
// The ops of a later opset may mean something else, so they stay opaque.
inline constexpr int64_t kNewestOpset = 29;
// Before this IR version every initializer is listed as an input too, and is a constant all the same.
inline constexpr int64_t kFirstIrWithDefaults = 4;

inline constexpr int64_t kFirstIrWithFunctions = 8;
// The domain of our fused ops. A node's type is the op's name, and after kVariantMark the number of its function.
inline constexpr std::string_view kOwnDomain = "ai.graphfuse", kVariantMark = "__";
// The doc string of a node that we wrote in another domain. Such an op is taken apart again for a target that lacks it.
inline constexpr std::string_view kSignature = "graphfuse";

// The standard domain has two names.
inline std::string_view DialectOf(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx" ? kDialect : domain;
}

// Of a native op, such as com.microsoft.Gelu.
inline std::string_view DomainOf(std::string_view op) { return op.substr(0, op.rfind('.')); }

// The type under which a node's op is defined.
inline std::string_view TypeOf(const wire::Node& node) {
  return std::string_view(node.type()).substr(0, node.domain() == kOwnDomain ? node.type().find(kVariantMark) : -1);
}

// The node of the file that a node was read from.
struct NodeRecord {
  // For each input: the operand that it became, or -1.
  struct Input {
    int operand = -1;
    Tensor ignored;  // A constant that has no effect, but that the op may require.
  };

  bool IsOurs() const { return binding && binding->fused && (binding->binding.own || node->doc() == kSignature); }

  const wire::Node* node = nullptr;
  const OpDef* binding = nullptr;
  absl::InlinedVector<Input, 2> inputs;
};

class OnnxEnvelope : public Envelope {
 public:
  explicit OnnxEnvelope(const OpRegistry& registry) : registry(registry) {}

  std::string_view name() const override { return kDialect; }
  Refusal CheckWritable(const Node& node, bool fused) const override;
  bool SharesWeights() const override { return true; }
  bool CanChangeInterface() const override { return true; }
  absl::Status Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions& options,
                     OutputFiles& files) const override;

  Binder BinderOf(std::string_view dialect) const { return {registry, dialect, Hooks()}; }
  absl::StatusOr<NativeOp> Lower(const Node& node, bool fused) const;

  const OpRegistry& registry;
  google::protobuf::Arena arena;
  // Its graph is taken out, and the graphs here have lost their nodes and initializers, so that copying them is cheap.
  wire::Model& model = *google::protobuf::Arena::CreateMessage<wire::Model>(&arena);
  absl::flat_hash_map<const Region*, const wire::Graph*> graphs;
  Payloads payloads;
  bool has_external_data = false;
  StringMap<int64_t> opsets;  // By dialect.
  std::deque<NodeRecord> records;
  // The tensors that we cannot write anew, because we do not know their dtype.
  absl::flat_hash_map<const Value*, const wire::Tensor*> foreign_tensors;
  // What the file declares about results. Null for a name that it declares in two ways.
  absl::flat_hash_map<std::string_view, const wire::ValueInfo*, StringHash> value_infos;
  Strings sparse_names;
};

}  // namespace graphfuse::onnx
