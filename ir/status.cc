#include "graphfuse/ir/status.h"

#include <cstdio>
#include <cstdlib>

namespace graphfuse {

std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

absl::Status At(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}: {}", where, MessageOf(status))};
}

void CheckFailed(const char* file, int line, const char* condition) {
  fmt::print(stderr, "graphfuse has a bug: {}:{}: {} does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace graphfuse
