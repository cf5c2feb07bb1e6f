// JSON documents, read with a bound on their depth and with exact numbers.
#pragma once

#include <rapidjson/document.h>

#include <span>
#include <string>
#include <string_view>

#include "graphfuse/ir/status.h"

namespace graphfuse::pir {

using Json = rapidjson::Value;
using JsonDocument = rapidjson::Document;

// The document owns copies of all strings. Errors give the byte at which reading stopped.
absl::Status ParseJson(std::string_view text, JsonDocument& document);

// Compact text, which reads back as the same values.
std::string Dump(const Json& json);
std::string DumpString(std::string_view text);
std::string DumpFloat(double finite);

// These take any value, and give null or nothing where it has no such part.
const Json& MemberOf(const Json& object, const char* key);
const Json& ItemOf(const Json& array, size_t index);
std::span<const Json> ItemsOf(const Json& array);
std::string_view TextOf(const Json& string);

}  // namespace graphfuse::pir
