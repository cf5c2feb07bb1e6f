// What each name of a ProgramDesc stands for, and which must stay variables because they are not written just once.
#pragma once

#include <deque>
#include <vector>

#include "graphfuse/formats/paddle/envelope.h"

namespace graphfuse::paddle {

struct Symbol {
  const wire::Variable* declaration = nullptr;
  int block = 0;
  int writes = 0;
  bool is_read = false, is_mentioned = false, is_pinned = false;
  std::vector<Symbol*> aliases;

  // For the reader.
  Value* value = nullptr;
  Value* loaded = nullptr;  // Of a pinned one: its last load, which serves until the epoch changes.
  int epoch = -1;
  bool has_lod = false;
};

// The sub-block that we read as the op's region, or -1.
int RegionBlockOf(const wire::Op& op);

class SymbolTable {
 public:
  // Checks that blocks form a tree and that every name is declared.
  absl::Status Scan(const ProgramEnvelope& envelope);

  // As seen from `block`. Null if there is none.
  Symbol* Find(int block, std::string_view name) const;
  std::deque<Symbol>& all() { return symbols_; }
  // The variables that an op reaches other than through its slots: by attributes, or from blocks that are not read.
  const std::vector<Symbol*>& HiddenOperandsOf(const wire::Op& op) { return hidden_[&op]; }
  bool IsRead(int block) const { return read_blocks_[block]; }
  // False for an output that only names an input again.
  bool Writes(const wire::Op& op, const wire::Slot& output) const;

 private:
  absl::Status ScanBlock(int block, int depth, const wire::Op* unread_owner);
  absl::Status ScanOp(const wire::Op& op, int block, int depth, const wire::Op* unread_owner);
  void PinAliases();

  const ProgramEnvelope* envelope_ = nullptr;
  std::deque<Symbol> symbols_;
  std::vector<absl::flat_hash_map<std::string_view, Symbol*, StringHash>> scopes_;
  std::vector<int> parents_;
  std::vector<bool> read_blocks_;
  absl::flat_hash_map<const wire::Op*, std::vector<Symbol*>> hidden_;
};

}  // namespace graphfuse::paddle
