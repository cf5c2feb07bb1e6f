#include "graphfuse/formats/pir/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/writer.h>

#include <charconv>

#include "graphfuse/ir/graph.h"

namespace graphfuse::pir {
namespace {

// A region lies six levels below the one around it. The rest is room for types and attributes.
constexpr int kMaxDepth = 8 * kMaxNesting;

// Builds the document. It converts numbers itself, because RapidJSON's conversion is not always the nearest double.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  explicit Builder(JsonDocument& document) : document_(document) {}

  bool Null() { return document_.Null(); }
  bool Bool(bool flag) { return document_.Bool(flag); }
  bool String(const char* text, rapidjson::SizeType size, bool) { return document_.String(text, size, true); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool) {
    const auto reads_as = [&](auto& number) {
      const auto [end, error] = std::from_chars(text, text + size, number);
      return error == std::errc() && end == text + size;
    };
    if (int64_t whole = 0; reads_as(whole)) return document_.Int64(whole);
    if (uint64_t large = 0; reads_as(large)) return document_.Uint64(large);
    double real = 0;
    return reads_as(real) && document_.Double(real);
  }
  bool StartObject() { return ++depth_ <= kMaxDepth && document_.StartObject(); }
  bool StartArray() { return ++depth_ <= kMaxDepth && document_.StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return depth_-- > 0 && document_.EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return depth_-- > 0 && document_.EndArray(size); }

  bool is_too_deep() const { return depth_ > kMaxDepth; }

 private:
  JsonDocument& document_;
  int depth_ = 0;
};

struct StringSink {
  using Ch = char;
  void Put(char c) { text += c; }
  void Flush() {}
  std::string text;
};

const Json& Nothing() {
  static const Json kNull;
  return kNull;
}

}  // namespace

absl::Status ParseJson(std::string_view text, JsonDocument& document) {
  if (text.empty()) return Invalid("the file is empty");
  Builder builder(document);
  rapidjson::ParseResult result;
  auto generate = [&](JsonDocument&) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    result = rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
    return !result.IsError();
  };
  document.Populate(generate);
  if (!result.IsError()) return absl::OkStatus();
  if (builder.is_too_deep()) return Invalid("the JSON is nested more than {} deep", kMaxDepth);
  if (result.Offset() >= text.size()) return Invalid("the JSON is cut short");
  const bool is_ours = result.Code() == rapidjson::kParseErrorTermination;
  return Invalid("not valid JSON at byte {}: {}", result.Offset(),
                 is_ours ? "A number is out of range." : rapidjson::GetParseError_En(result.Code()));
}

std::string Dump(const Json& json) {
  StringSink sink;
  rapidjson::Writer<StringSink> writer(sink);
  GF_CHECK(json.Accept(writer));
  return std::move(sink.text);
}

std::string DumpString(std::string_view text) {
  return Dump(Json(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size())));
}

std::string DumpFloat(double finite) { return Dump(Json(finite)); }

const Json& MemberOf(const Json& object, const char* key) {
  if (!object.IsObject()) return Nothing();
  const auto found = object.FindMember(key);
  return found - object.MemberBegin() < std::ptrdiff_t{object.MemberCount()} ? found->value : Nothing();
}

const Json& ItemOf(const Json& array, size_t index) {
  return index < ItemsOf(array).size() ? ItemsOf(array)[index] : Nothing();
}

std::span<const Json> ItemsOf(const Json& array) {
  return array.IsArray() ? std::span(array.Begin(), array.Size()) : std::span<const Json>();
}

std::string_view TextOf(const Json& string) {
  return string.IsString() ? std::string_view(string.GetString(), string.GetStringLength()) : "";
}

}  // namespace graphfuse::pir
