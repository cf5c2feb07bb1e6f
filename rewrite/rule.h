// A rewrite as data: a pattern, guards and a replacement. docs/rules.md describes the language.
#pragma once

#include <vector>

#include "graphfuse/compat/rule_spec.h"
#include "graphfuse/rewrite/detector.h"
#include "graphfuse/rewrite/edit.h"

namespace graphfuse {

class Rule {
 public:
  // Checks every name, op, slot and attribute. The registry must outlive the rule.
  static absl::StatusOr<Rule> Compile(const RuleSpec& spec, const OpRegistry& registry,
                                      const Callbacks& callbacks = {});

  const Pattern& pattern() const { return pattern_; }
  const std::string& root_op() const { return pattern_.ops[0].def->name(); }
  // The op that the replacement ends in. Null if that depends on the match, or has no definition.
  const OpDef* made_op() const { return made_op_; }
  const std::string& place() const { return place_; }
  // Makes this a rule for legalization, whose result need not suit the target yet.
  void SetLowering() { kind_ = EditKind::kLowering; }

  // Rewrites at `root` if the rule fits there. If not, the graph is as it was, and `nearest` (unless null) says why.
  bool Apply(PassContext& context, Node& root, NearMiss* nearest) const;

 private:
  absl::Status CompileBody(const RuleSpec& spec, const OpRegistry& registry, const Callbacks& callbacks);
  Refusal Rewrite(PassContext& context, const Match& match) const;
  Refusal CheckInterior(const Match& match) const;

  Pattern pattern_;
  std::vector<Statement> lets_, replacement_;
  std::vector<Expr> guards_;
  std::vector<int> replaced_, shared_;  // Variables.
  EditKind kind_ = EditKind::kRounds;
  Callbacks callbacks_;  // Those that the rule calls.
  const OpDef* made_op_ = nullptr;
  std::string place_;
};

}  // namespace graphfuse
