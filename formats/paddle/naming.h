// The variable names under which a graph is written as a ProgramDesc.
#pragma once

#include <string>
#include <vector>

#include "graphfuse/formats/paddle/envelope.h"
#include "graphfuse/ir/names.h"

namespace graphfuse::paddle {

// Values keep their names where they can. A load is read straight from its variable, and a stored value is written
// straight into it, wherever no other write comes between. The writer copies in the other cases.
class Naming {
 public:
  Naming(const Graph& graph, const ProgramEnvelope& envelope);

  const std::string& Of(const Value& value) const { return names_[value.id()]; }
  // Constants are named on demand, because most end up as attributes.
  const std::string& NameConstant(const Value& constant);
  std::string Fresh(std::string_view wish) { return pool_.Fresh(wish); }

 private:
  void ClaimSpareOutputs(const Node& node);
  void NameLoads(const Region& region);
  void NameStoredValue(const Node& store);
  bool MayAlias(const Value& a, const Value& b) const {
    return &a == &b || (viewed_.contains(&a) && viewed_.contains(&b));
  }
  void Name(const Value& value, std::string_view otherwise);

  const ProgramEnvelope& envelope_;
  NamePool pool_;
  Strings names_;
  absl::flat_hash_set<const Value*> viewed_;
};

}  // namespace graphfuse::paddle
