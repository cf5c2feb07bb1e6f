// What the runtime that will load a model has.
#pragma once

#include <string>
#include <vector>

#include "graphfuse/compat/registry.h"
#include "graphfuse/compat/rule_spec.h"

namespace graphfuse {

// What passes may know about the format that a graph will be written in.
class FormatLimits {
 public:
  virtual ~FormatLimits() = default;

  virtual std::string_view name() const = 0;
  // Whether the format, at the model's version, can spell the node: as a standard op, or if `fused` as any op.
  virtual Refusal CheckWritable(const Node& node, bool fused) const = 0;
  // False where the runtime's own passes change weights in place, so that ops must not come to share one.
  virtual bool SharesWeights() const { return false; }
  // Whether the format can store this as a new constant.
  virtual bool CanStore(const Tensor& /*constant*/) const { return true; }
  // Whether Paddle's kernels will run the model. Some of them treat edge values in their own way.
  virtual bool RunsOnPaddle() const { return false; }
};

// For a graph that stays in memory or in the text form: every op is standard, unless it is defined as fused.
class AnyFormat : public FormatLimits {
 public:
  explicit AnyFormat(const OpRegistry& registry) : registry_(registry) {}
  std::string_view name() const override { return "text"; }
  Refusal CheckWritable(const Node& node, bool fused) const override;
  bool SharesWeights() const override { return true; }

 private:
  const OpRegistry& registry_;
};

class Target {
 public:
  // Errors name the file and the line.
  static absl::StatusOr<Target> Parse(const TextFile& file, const OpRegistry& registry);
  static absl::StatusOr<Target> BuiltIn(std::string_view name, const OpRegistry& registry);
  static absl::StatusOr<TextFile> BuiltInFile(std::string_view name);
  static Strings BuiltInNames();

  const std::string& name() const { return name_; }
  const std::string& doc() const { return doc_; }
  const std::vector<RuleSpec>& lowering_rules() const { return lowering_rules_; }
  bool Reads(std::string_view format) const {
    return formats_.empty() || format == "text" || Contains(formats_, format);
  }
  bool Lists(std::string_view op) const { return ops_.contains(op); }
  // Whether rules pass through `op` on their way to one that the target lists.
  bool BuildsOn(std::string_view op) const { return stepping_stones_.contains(op); }
  const Strings& wanted_passes() const { return wanted_passes_; }
  // The runtimes that load the output in this format, as far as the target says.
  Strings LoadedBy(std::string_view format) const;
  // "file:line" of the op's entry, or else of the file's start.
  std::string PlaceOf(std::string_view op) const;

  // Whether a rule may form `node`: the runtime has it, as one of its own ops, as a standard op of the format or
  // through a lowering that the target promises. `is_used` says which results are needed.
  Refusal Judge(const Node& node, const FormatLimits& format, absl::FunctionRef<bool(const Value&)> is_used) const;
  // Whether the runtime has `node` as it stands.
  Refusal Judge(const Node& node, const FormatLimits& format) const;

 private:
  struct Entry {
    std::optional<OpCompat> limits;  // Nothing for an op with no definition.
    Strings formats;
    bool lowered = false, lacking = false;
    std::string place;
  };

  Refusal JudgeEntries(const Node& node, const FormatLimits& format, bool lowered_too,
                       absl::FunctionRef<bool(const Value&)> is_used) const;

  std::string name_, doc_, file_;
  Strings formats_, wanted_passes_;
  StringSet stepping_stones_;
  StringMap<Strings> runtimes_;
  StringMap<std::vector<Entry>> ops_;
  std::vector<RuleSpec> lowering_rules_;
};

}  // namespace graphfuse
