// What `bench --profile` prints.
#pragma once

#include <span>
#include <string>

#include "graphfuse/runtime/profile.h"
#include "graphfuse/tools/json.h"

namespace graphfuse {

// Both give the figures of one run, from the sums over `runs`. The table ends with the totals of each kernel.
Json ProfileJson(std::span<const ProfileEntry> entries, size_t runs);
std::string ProfileTable(std::span<const ProfileEntry> entries, size_t runs);

}  // namespace graphfuse
