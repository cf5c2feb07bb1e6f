#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

std::string NearMiss::ToString() const {
  return fmt::format("{} at {}: matched {} of {} ops, then refused: {}", pass, SpellName(node), matched, wanted,
                     reason);
}

std::string_view NameOf(Stage stage) {
  constexpr std::string_view kNames[] = {"simplify", "fuse", "finish", "legalize"};
  return kNames[static_cast<int>(stage)];
}

}  // namespace graphfuse
