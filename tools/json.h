#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace graphfuse {

using Json = nlohmann::ordered_json;

// A model's names need not be UTF-8.
inline void PrintJson(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace graphfuse
