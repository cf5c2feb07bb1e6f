// Which loads and stores of a graph need no op in a PIR program, where a variable is a value that ops overwrite.
#pragma once

#include <vector>

#include "graphfuse/formats/pir/envelope.h"

namespace graphfuse::pir {

class VariableAccess {
 public:
  VariableAccess(const Graph& graph, const ProgramEnvelope& envelope);

  // Whether the readers of a load may read the variable itself. Ops that we do not know may leave any two variables
  // sharing their storage, so no store at all may come between.
  bool IsDirect(const Node& load) const;
  // Whether the node, which was read from an op that works in place, can still be written as that op.
  bool WorksInPlace(const Node& node, const OpRecord& record) const;
  // Whether the value that the first store of a variable puts into it has storage that nothing else sees.
  static bool OwnsStorage(const Node& store);

 private:
  void Count(const Region& region);

  const ProgramEnvelope& envelope_;
  int stores_ = 0;
  std::vector<int> before_, after_;  // Of each node: the number of stores up to its start, and up to its end.
};

}  // namespace graphfuse::pir
