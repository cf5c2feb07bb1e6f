#include "graphfuse/formats/paddle/symbols.h"

#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::paddle {
namespace {

constexpr int kUnreached = -2;

bool IsSet(const wire::Op& op, std::string_view flag) {
  const wire::Attr* attr = FindAttr(op, flag);
  return attr && (attr->flag() || attr->i32() != 0);
}

}  // namespace

int RegionBlockOf(const wire::Op& op) {
  const bool loops = op.type() == "while",
             branches = op.type() == "conditional_block" && IsSet(op, "is_scalar_condition");
  const wire::Attr* block = loops || branches ? FindAttr(op, "sub_block") : nullptr;
  if (block == nullptr || block->type() != schema::BLOCK) return -1;
  const auto& condition = VariablesIn(op.inputs(), loops ? "Condition" : "Cond");
  return condition.size() == 1 && condition[0] != kEmptyName ? block->block() : -1;
}

absl::Status SymbolTable::Scan(const ProgramEnvelope& envelope) {
  envelope_ = &envelope;
  const int count = envelope.program.blocks_size();
  scopes_.resize(count);
  parents_.assign(count, kUnreached);
  read_blocks_.resize(count);
  absl::flat_hash_map<std::string_view, Symbol*, StringHash> first_of_name;
  for (int block = 0; block < count; ++block) {
    for (const wire::Variable& variable : envelope.program.blocks(block).variables()) {
      Symbol*& first = first_of_name[variable.name()];
      // A sub-block may declare a weight again. Any other name that is declared twice hides the outer one.
      if (first && first->declaration->persistable() && variable.persistable()) continue;
      Symbol& symbol = symbols_.emplace_back(Symbol{&variable, block});
      scopes_[block][variable.name()] = &symbol;
      symbol.is_pinned = !IsDense(variable) || (variable.persistable() && block != 0);
      if (first != nullptr) first->is_pinned = symbol.is_pinned = true;
      first = first ? first : &symbol;
    }
  }
  parents_[0] = -1;
  GF_RETURN_IF_ERROR(ScanBlock(0, 0, nullptr));
  for (Symbol& symbol : symbols_) {
    const bool is_stored = symbol.declaration->persistable();
    symbol.is_pinned |= is_stored ? symbol.writes > 0 : symbol.writes > 1 || (symbol.writes == 0 && symbol.is_read);
  }
  PinAliases();
  return absl::OkStatus();
}

Symbol* SymbolTable::Find(int block, std::string_view name) const {
  for (; block >= 0; block = parents_[block]) {
    if (const auto found = scopes_[block].find(name); found != scopes_[block].end()) return found->second;
  }
  return nullptr;
}

bool SymbolTable::Writes(const wire::Op& op, const wire::Slot& output) const {
  const OpDef* def =
      op.outputs_size() > 1 ? envelope_->registry.Find(fmt::format("{}.{}", kDialect, op.type())) : nullptr;
  if (def == nullptr || !Contains(def->unwritten_outputs, output.name())) return true;
  const bool at_inference =
      IsSet(op, "use_global_stats") || (IsSet(op, "is_test") && !IsSet(op, "trainable_statistics"));
  return !at_inference || output.variables_size() != 1 ||
         std::ranges::none_of(
             op.inputs(), [&](const wire::Slot& input) { return Contains(input.variables(), output.variables(0)); });
}

absl::Status SymbolTable::ScanBlock(int block, int depth, const wire::Op* unread_owner) {
  if (depth > kMaxNesting) return Invalid("blocks are nested more than {} deep", kMaxNesting);
  read_blocks_[block] = unread_owner == nullptr;
  for (const wire::Op& op : envelope_->program.blocks(block).ops())
    GF_RETURN_IF_ERROR(ScanOp(op, block, depth, unread_owner));
  return absl::OkStatus();
}

absl::Status SymbolTable::ScanOp(const wire::Op& op, int block, int depth, const wire::Op* unread_owner) {
  const int region = unread_owner ? -1 : RegionBlockOf(op);
  const auto hide = [&](const wire::Op& owner, Symbol& symbol) {
    symbol.is_pinned = true;
    if (read_blocks_[symbol.block] && !Contains(hidden_[&owner], &symbol)) hidden_[&owner].push_back(&symbol);
  };
  const auto each_symbol = [&](const auto& names, auto visit) -> absl::Status {
    for (const std::string& name : names) {
      Symbol* symbol = Find(block, name);
      if (symbol == nullptr && (name == kEmptyName || unread_owner)) continue;
      if (symbol == nullptr)
        return Invalid("op {} uses the variable {}, which is not declared", Quote(op.type()), Quote(name));
      symbol->is_mentioned = true;
      if (unread_owner) hide(*unread_owner, *symbol);
      visit(*symbol);
    }
    return absl::OkStatus();
  };
  for (const wire::Slot& slot : op.inputs()) {
    // A control-flow op lists what its block uses, and the block's own ops say that better.
    const bool counts = region < 0 || slot.name() == "Condition" || slot.name() == "Cond";
    GF_RETURN_IF_ERROR(each_symbol(slot.variables(), [&](Symbol& symbol) {
      symbol.is_read |= counts;
      symbol.is_pinned |= region >= 0 && slot.name() == "Condition";
    }));
  }
  for (const wire::Slot& slot : op.outputs()) {
    const bool counts = region < 0 && Writes(op, slot);
    GF_RETURN_IF_ERROR(each_symbol(slot.variables(), [&](Symbol& symbol) {
      symbol.writes += counts;
      symbol.is_pinned |= counts && symbol.block != block;
    }));
  }
  for (const wire::Attr& attr : op.attrs()) {
    if (attr.type() == schema::VAR || attr.type() == schema::VARS) {
      const Strings names = attr.type() == schema::VAR ? Strings{attr.variable()}
                                                       : Strings(attr.variables().begin(), attr.variables().end());
      GF_RETURN_IF_ERROR(each_symbol(names, [&](Symbol& symbol) { hide(unread_owner ? *unread_owner : op, symbol); }));
    }
    if (attr.type() != schema::BLOCK && attr.type() != schema::BLOCKS) continue;
    for (const int inner : attr.type() == schema::BLOCK ? std::vector{attr.block()}
                                                        : std::vector(attr.blocks().begin(), attr.blocks().end())) {
      if (inner < 0 || inner >= std::ssize(parents_) || parents_[inner] != kUnreached) {
        return Invalid("op {} runs block {}, which is missing or runs elsewhere too", Quote(op.type()), inner);
      }
      parents_[inner] = block;
      GF_RETURN_IF_ERROR(ScanBlock(inner, depth + 1, unread_owner ? unread_owner : inner == region ? nullptr : &op));
    }
  }
  if (op.type() == "share_data" || op.type() == "share_buffer") {
    GF_RETURN_IF_ERROR(each_symbol(VariablesIn(op.inputs(), "X"), [&](Symbol& source) {
      for (const std::string& name : VariablesIn(op.outputs(), "Out")) {
        Symbol* view = Find(block, name);
        if (view != nullptr) source.aliases.push_back(view), view->aliases.push_back(&source);
      }
    }));
  }
  return absl::OkStatus();
}

// A write through one name is seen through all that share its storage.
void SymbolTable::PinAliases() {
  std::vector<Symbol*> pending;
  for (Symbol& symbol : symbols_) {
    if (symbol.is_pinned) pending.push_back(&symbol);
  }
  while (!pending.empty()) {
    const Symbol* symbol = pending.back();
    pending.pop_back();
    for (Symbol* alias : symbol->aliases) {
      if (!std::exchange(alias->is_pinned, true)) pending.push_back(alias);
    }
  }
}

}  // namespace graphfuse::paddle
