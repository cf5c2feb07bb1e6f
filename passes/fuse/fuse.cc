#include "graphfuse/passes/fuse/fuse.h"

namespace graphfuse {

Callback OnTensors(size_t count, std::function<absl::StatusOr<Term>(const Values&, Builder*)> function) {
  return [count, function = std::move(function)](std::span<const Term> arguments,
                                                 Builder* builder) -> absl::StatusOr<Term> {
    Values values;
    for (const Term& argument : arguments) values.push_back(argument.value());
    if (values.size() != count || Contains(values, nullptr)) return Invalid("a callback wants {} tensors", count);
    return function(values, builder);
  };
}

}  // namespace graphfuse
