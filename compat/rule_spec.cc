#include "graphfuse/compat/rule_spec.h"

#include "graphfuse/compat/schema_reader.h"

namespace graphfuse {

absl::StatusOr<PassSpec> ParsePassFile(const TextFile& file) {
  Locations locations;
  GF_ASSIGN_OR_RETURN(const schema::Pass pass, ParseSchemaFile<schema::Pass>(file, &locations));
  if (pass.name().empty() || pass.rule().empty()) return Invalid("{}: a pass needs a name and a rule", file.name);
  return PassSpec{pass.name(), pass.doc(), ReadRules(pass.rule(), PlacesOf(file, pass, locations, "rule"))};
}

}  // namespace graphfuse
