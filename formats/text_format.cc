#include "graphfuse/formats/text_format.h"

#include <limits>

#include "graphfuse/formats/locate.h"
#include "graphfuse/ir/text.h"
#include "graphfuse/ops/infer_types.h"

namespace graphfuse {
namespace {

class TextEnvelope : public Envelope {
 public:
  explicit TextEnvelope(const OpRegistry& registry) : limits_(registry) {}

  std::string_view name() const override { return limits_.name(); }
  bool SharesWeights() const override { return true; }
  bool CanChangeInterface() const override { return true; }
  Refusal CheckWritable(const Node& node, bool fused) const override { return limits_.CheckWritable(node, fused); }

  absl::Status Write(const Graph& graph, const std::filesystem::path& name, const WriteOptions&,
                     OutputFiles& files) const override {
    if (FormatOf(name) != FileFormat::kText)
      return Invalid("{}: a model in the text form is written as .gf", name.string());
    return files.Write(name,
                       {PrintGraph(graph, {.max_elements = std::numeric_limits<int64_t>::max(), .comments = false})});
  }

 private:
  AnyFormat limits_;
};

}  // namespace

absl::Status ReadTextModel(std::string_view text, Model& model) {
  const OpRegistry& registry = *model.registry;
  GF_ASSIGN_OR_RETURN(model.graph, ParseGraph(text, [&](NodeSpec& spec) {
                        if (const OpDef* def = registry.Find(spec.op)) {
                          spec.attributes = def->Normalize(spec.attributes);
                        } else if (spec.provenance.opaque_reason.empty() && Contains(spec.op, '.')) {
                          spec.provenance.opaque_reason = "it has no definition";
                        }
                      }));
  model.envelope = std::make_unique<TextEnvelope>(registry);
  return CheckAgainstDefinitions(*model.graph, registry);
}

}  // namespace graphfuse
