#include "graphfuse/formats/pir/tagged.h"

#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/ir/strings.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::pir {
namespace {

struct DTypeSpelling {
  DType dtype;
  std::string_view tag, name;
};

constexpr DTypeSpelling kDTypes[] = {{DType::kUnknown, "", "Undefined(ALL_DTYPE)"},
                                     {DType::kF32, "0.t_f32", "float32"},
                                     {DType::kI64, "0.t_i64", "int64"},
                                     {DType::kI32, "0.t_i32", "int32"},
                                     {DType::kBool, "0.t_bool", "bool"},
                                     {DType::kF64, "0.t_f64", "float64"},
                                     {DType::kF16, "0.t_f16", "float16"},
                                     {DType::kBF16, "0.t_bf16", "bfloat16"},
                                     {DType::kI16, "0.t_i16", "int16"},
                                     {DType::kI8, "0.t_i8", "int8"},
                                     {DType::kU8, "0.t_ui8", "uint8"}};

// The entry of the unknown dtype, if there is no other.
template <typename T>
const DTypeSpelling& FindDType(T DTypeSpelling::*member, const T& key) {
  const auto* found = std::ranges::find(kDTypes, key, member);
  return found == std::end(kDTypes) ? kDTypes[0] : *found;
}

Attribute ReadNumber(const Json& number, bool is_float) {
  if (number.IsBool()) return number.GetBool();
  if (number.IsInt64() && !is_float) return int64_t{number.GetInt64()};
  return number.IsNumber() ? Attribute(number.GetDouble()) : Attribute();
}

Attribute ReadList(std::span<const Json> items, bool tagged) {
  Ints ints;
  Floats floats;
  Strings strings;
  for (const Json& item : items) {
    const Attribute value = tagged ? ReadAttribute(item) : ReadNumber(item, false);
    if (const auto* flag = std::get_if<bool>(&value)) ints.push_back(*flag);
    if (const auto* whole = std::get_if<int64_t>(&value)) ints.push_back(*whole);
    if (const auto* real = std::get_if<double>(&value)) floats.push_back(*real);
    if (const auto* text = std::get_if<std::string>(&value)) strings.push_back(*text);
  }
  if (ints.size() == items.size()) return ints;
  if (floats.size() == items.size()) return floats;
  return strings.size() == items.size() ? Attribute(strings) : Attribute();
}

std::string Tagged(std::string_view tag, std::string_view data) {
  return fmt::format(R"({{"#":"{}","D":{}}})", tag, data);
}

std::string Entry(std::string_view name, std::string_view tagged) {
  return fmt::format(R"({{"AT":{},"N":{}}})", tagged, DumpString(name));
}

std::string SpellDims(const Dims& dims) {
  const auto spell = [](const Dim& dim) { return std::to_string(dim.is_static() ? dim.value() : -1); };
  return "[" + Join(dims, spell, ",") + "]";
}

std::string SpellValue(std::monostate, int) { CheckFailed(__FILE__, __LINE__, "a new attribute has a value"); }
std::string SpellValue(bool flag, int) { return Tagged("0.a_bool", flag ? "true" : "false"); }
std::string SpellValue(const std::string& text, int) { return Tagged("0.a_str", DumpString(text)); }

std::string SpellValue(int64_t whole, int type) {
  return Tagged(type == schema::LONG || type == schema::LONGS ? "0.a_i64" : "0.a_i32", std::to_string(whole));
}

std::string SpellValue(double real, int type) {
  const bool is_wide = type == schema::FLOAT64 || type == schema::FLOAT64S;
  return Tagged(is_wide ? "0.a_f64" : "0.a_f32", DumpFloat(is_wide ? real : static_cast<float>(real)));
}

template <typename T>
std::string SpellValue(const std::vector<T>& items, int type) {
  const auto spell = [&](const T& item) { return SpellValue(item, type); };
  return Tagged("0.a_array", "[" + Join(items, spell, ",") + "]");
}

}  // namespace

Type ReadType(const Json& type) {
  const Json& parts = MemberOf(type, "D");
  const Json& sizes = ItemOf(parts, 1);
  if (TagOf(type) != "0.t_dtensor" || !sizes.IsArray() || sizes.Size() > kMaxRank) return {};
  Dims dims;
  for (const Json& size : ItemsOf(sizes))
    dims.push_back(size.IsInt64() && size.GetInt64() >= 0 ? Dim(size.GetInt64()) : Dim::Unknown());
  return {FindDType(&DTypeSpelling::tag, TagOf(ItemOf(parts, 0))).dtype, std::move(dims)};
}

bool IsPlainTensor(const Json& type) {
  return ReadType(type).dtype != DType::kUnknown && ItemsOf(ItemOf(MemberOf(type, "D"), 3)).empty();
}

std::string SpellType(const Type& type) {
  return Tagged("0.t_dtensor", fmt::format(R"([{{"#":"{}"}},{},"NCHW",[],0])",
                                           FindDType(&DTypeSpelling::dtype, type.dtype).tag, SpellDims(*type.shape)));
}

std::string SpellListType(const Strings& items) {
  return Tagged("0.t_vec", "[" + Join(items, std::identity(), ",") + "]");
}

Attribute ReadAttribute(const Json& tagged) {
  const std::string_view tag = TagOf(tagged);
  const Json& data = MemberOf(tagged, "D");
  if (tag == "0.a_bool" || tag == "0.a_i32" || tag == "0.a_i64" || tag == "0.a_index") return ReadNumber(data, false);
  if (tag == "0.a_f32" || tag == "0.a_f64") return ReadNumber(data, true);
  if (tag == "0.a_str" && data.IsString()) return std::string(TextOf(data));
  if ((tag == "0.a_array" || tag == "1.a_intarray") && data.IsArray()) return ReadList(ItemsOf(data), tag[0] == '0');
  if (tag == "1.a_scalar") return ReadNumber(ItemOf(data, 1), false);
  const DTypeSpelling& spelling = FindDType(&DTypeSpelling::name, TextOf(data));
  if (tag != "1.a_dtype" || spelling.name != TextOf(data)) return {};
  return spelling.dtype == DType::kUnknown ? -1 : paddle::CodeOf(spelling.dtype);
}

const Json& FindAttribute(const Json& op, std::string_view name) {
  const Json& entries = MemberOf(op, "A");
  size_t index = 0;
  while (index < ItemsOf(entries).size() && TextOf(MemberOf(ItemOf(entries, index), "N")) != name) ++index;
  return MemberOf(ItemOf(entries, index), "AT");
}

std::string SpellAttribute(std::string_view name, const Attribute& value, int type) {
  return Entry(name, std::visit([&](const auto& held) { return SpellValue(held, type); }, value));
}

std::string SpellDType(DType dtype) {
  return Entry("dtype", Tagged("1.a_dtype", DumpString(FindDType(&DTypeSpelling::dtype, dtype).name)));
}

std::string SpellShape(const Dims& dims) { return Entry("shape", Tagged("1.a_intarray", SpellDims(dims))); }

std::string SpellPlace(bool on_host) {
  return Entry("place", Tagged("1.a_place", on_host ? R"([1,0,""])" : R"([0,0,""])"));
}

std::string SpellFlags(std::string_view name, size_t count) {
  return Entry(name, SpellValue(std::vector<bool>(count, true), schema::BOOLEANS));
}

}  // namespace graphfuse::pir
