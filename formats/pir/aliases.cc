#include "graphfuse/formats/pir/aliases.h"

#include "graphfuse/formats/pir/constants.h"
#include "graphfuse/formats/pir/tagged.h"

namespace graphfuse::pir {
namespace {

bool IsSet(const Op& op, std::string_view flag) { return MemberOf(FindAttribute(*op.json, flag), "D").IsTrue(); }

bool KeepsStatistics(const Op& op) {
  return IsSet(op, "use_global_stats") || (IsSet(op, "is_test") && !IsSet(op, "trainable_statistics"));
}

}  // namespace

std::string_view BaseTypeOf(const Op& op) {
  return std::string_view(op.type).substr(0, op.type.size() - op.type.ends_with('_'));
}

Aliases::Aliases(Program& program, const OpRegistry& registry) : program_(program), entries_(program.values.size()) {
  for (int value = 0; value < std::ssize(entries_); ++value) entries_[value].root = value;
  for (const Op& op : program.ops) {
    if (op.regions.empty() && op.type != "cf.yield" && op.type != "fetch" && op.type != "builtin.combine") continue;
    for (const int operand : op.operands) {
      if (operand != kAbsent) entries_[operand].stays_whole = true;
    }
  }
  for (const Op& op : program.ops) Scan(op, registry);
  PinWritten();
}

void Aliases::Scan(const Op& op, const OpRegistry& registry) {
  if (!op.regions.empty()) return ScanRegions(op);
  if (op.type == kParameterOp) {
    const int first = parameters_.try_emplace(ParameterName(op), op.results[0]).first->second;
    entries_[op.results[0]].root = first;
    if (!IsPersistable(op)) written_.push_back(first);
    return;
  }
  if (op.type == "builtin.set_parameter") {
    const auto found = parameters_.find(TextOf(MemberOf(FindAttribute(*op.json, "parameter_name"), "D")));
    if (found != parameters_.end()) written_.push_back(found->second);
  }
  if (ScanListOp(op)) {
    effects_[&op] = {Effect::Kind::kRenames};
    return;
  }
  const Effect effect = WritesOf(op, registry);
  if (effect.kind != Effect::Kind::kNone) effects_[&op] = effect;
  if (effect.kind == Effect::Kind::kViews) {
    entries_[op.results[0]].sources.push_back(op.operands[0]);
    entries_[RootOf(op.operands[0])].sources.push_back(op.results[0]);
  } else if (effect.kind == Effect::Kind::kWritesOne) {
    written_.push_back(entries_[op.results[0]].root = RootOf(op.operands[effect.target]));
  } else if (effect.kind == Effect::Kind::kWritesAny) {
    written_.insert(written_.end(), op.operands.begin(), op.operands.end());
    written_.insert(written_.end(), op.results.begin(), op.results.end());
  }
  for (const int result : op.results) {
    const Json& type = *program_.values[result].type;
    if (!IsList(type) || entries_[result].stays_whole || op.type == "data" || op.type == "feed") continue;
    std::vector<int> items;
    for (const Json& item : ItemsOf(MemberOf(type, "D"))) {
      items.push_back(static_cast<int>(entries_.size()));
      entries_.push_back({.root = items.back()});
      program_.values.push_back({.type = &item, .producer = &op, .uses = program_.values[result].uses});
    }
    entries_[result].items = std::move(items);
  }
}

bool Aliases::ScanListOp(const Op& op) {
  if (!op.type.starts_with("builtin.") || Contains(op.operands, kAbsent)) return false;
  if (op.type == "builtin.combine" && op.results.size() == 1 && !entries_[op.results[0]].stays_whole) {
    entries_[op.results[0]].items = op.operands;
    return true;
  }
  if (op.operands.size() != 1 || !ItemsIn(op.operands[0])) return false;
  std::vector<int> chosen = *ItemsIn(op.operands[0]);
  if (op.type == "builtin.slice") {
    const Json& index = MemberOf(FindAttribute(*op.json, "index"), "D");
    if (!index.IsUint() || index.GetUint() >= chosen.size()) return false;
    chosen = {chosen[index.GetUint()]};
  } else if (op.type != "builtin.split") {
    return false;
  }
  if (chosen.size() != op.results.size()) return false;
  for (size_t i = 0; i < chosen.size(); ++i) entries_[op.results[i]].root = RootOf(chosen[i]);
  return true;
}

// Operands, arguments, yielded values and results correspond from their ends, since a condition may come first.
void Aliases::ScanRegions(const Op& op) {
  const auto link = [&](const std::vector<int>& values, const std::vector<int>& sources) {
    for (size_t i = 1; i <= std::min(values.size(), sources.size()); ++i)
      entries_[values[values.size() - i]].sources.push_back(sources[sources.size() - i]);
  };
  if (op.type != "if") link(op.results, op.operands);
  for (const Block& block : op.regions) {
    link(block.arguments, op.operands);
    if (block.yield == nullptr) continue;
    link(block.arguments, block.yield->operands);
    link(op.results, block.yield->operands);
  }
}

Effect Aliases::WritesOf(const Op& op, const OpRegistry& registry) const {
  if (!op.type.ends_with('_') || (op.type == "batch_norm_" && KeepsStatistics(op))) return {};
  const int target = op.type == "assign_out_" || op.type == "where_" ? 1 : 0;
  const auto is_plain = [&](int value) {
    return value != kAbsent && !ItemsIn(value) && IsPlainTensor(*program_.values[value].type);
  };
  if (op.results.size() != 1 || std::ssize(op.operands) <= target || !is_plain(op.operands[0]) ||
      !is_plain(op.operands[target]) || !is_plain(op.results[0])) {
    return {Effect::Kind::kWritesAny};
  }
  if (op.type == "reshape_" && op.operands.size() == 2 && is_plain(op.operands[1])) return {Effect::Kind::kViews};
  constexpr std::string_view kOtherViews[] = {"reshape_", "squeeze_", "unsqueeze_", "flatten_", "transpose_"};
  if (Contains(kOtherViews, op.type)) return {Effect::Kind::kWritesAny};
  if (ConstantOf(op)) {
    // This is how Paddle spells a list of numbers: it overwrites a `full` that nothing else reads.
    const Definition& old = program_.values[op.operands[0]];
    const bool is_unseen = old.uses == 1 && old.producer != nullptr && old.producer->type == "full";
    return is_unseen ? Effect() : Effect{Effect::Kind::kWritesOne};
  }
  const bool is_known = (op.type == "assign_out_" && op.operands.size() == 2) ||
                        registry.Find(fmt::format("{}.{}", kDialect, BaseTypeOf(op)));
  return {is_known ? Effect::Kind::kWritesOne : Effect::Kind::kWritesAny, target};
}

void Aliases::PinWritten() {
  while (!written_.empty()) {
    const int value = written_.back();
    written_.pop_back();
    if (value == kAbsent) continue;
    Entry& entry = entries_[RootOf(value)];
    if (std::exchange(entry.is_pinned, true)) continue;
    written_.insert(written_.end(), entry.sources.begin(), entry.sources.end());
    if (entry.items) written_.insert(written_.end(), entry.items->begin(), entry.items->end());
  }
}

}  // namespace graphfuse::pir
