// Types and attributes, which PIR spells as objects with a tag: {"#": "0.a_i32", "D": 3}.
#pragma once

#include <string>

#include "graphfuse/formats/pir/json.h"
#include "graphfuse/ir/attribute.h"

namespace graphfuse::pir {

inline std::string_view TagOf(const Json& tagged) { return TextOf(MemberOf(tagged, "#")); }

// Negative dims are unknown. Any but a dense tensor has an unknown dtype and rank.
Type ReadType(const Json& type);
// Whether it is a dense tensor without LoD, of a dtype that we compute with.
bool IsPlainTensor(const Json& type);
inline bool IsList(const Json& type) { return TagOf(type) == "0.t_vec"; }
// The dtype and the rank must be known.
std::string SpellType(const Type& type);
std::string SpellListType(const Strings& items);

// A dtype reads as its number in a ProgramDesc, or as -1 if it is undefined, so both formats can share their hooks.
// std::monostate for what only Paddle understands. That includes infinities, which its releases load differently.
Attribute ReadAttribute(const Json& tagged);
// The tagged value of one of an op's attributes, or null.
const Json& FindAttribute(const Json& op, std::string_view name);

// These give an entry of an op's attribute list. `type` is a schema::AttrType, and floats must be finite.
std::string SpellAttribute(std::string_view name, const Attribute& value, int type);
std::string SpellDType(DType dtype);
std::string SpellShape(const Dims& dims);
std::string SpellPlace(bool on_host);
std::string SpellFlags(std::string_view name, size_t count);  // True for each of `count` results.

}  // namespace graphfuse::pir
