#pragma once

#include <string>
#include <string_view>

#include "graphfuse/ir/strings.h"

namespace graphfuse {

// Hands out each name once.
class NamePool {
 public:
  // Takes `name` if it is free.
  bool Claim(std::string_view name) { return taken_.emplace(name).second; }
  bool IsTaken(std::string_view name) const { return taken_.contains(name); }

  // `wish` if it is free, or else the first free one of `wish_1`, `wish_2` and so on.
  std::string Fresh(std::string_view wish) {
    std::string name(wish);
    while (!Claim(name)) name = std::string(wish) + "_" + std::to_string(++suffixes_[std::string(wish)]);
    return name;
  }

 private:
  StringSet taken_;
  StringMap<int> suffixes_;
};

}  // namespace graphfuse
