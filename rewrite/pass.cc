#include "graphfuse/rewrite/pass.h"

namespace graphfuse {

std::string NearMiss::ToString() const {
  return fmt::format("{} at {}: matched {} of {} ops, then refused: {}", pass, SpellName(node), matched, wanted,
                     reason);
}

std::string_view NameOf(Stage stage) {
  return stage == Stage::kSimplify ? "simplify" : stage == Stage::kFuse ? "fuse" : "legalize";
}

}  // namespace graphfuse
