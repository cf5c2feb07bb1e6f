// From the messages of schema.proto to plain structs. Private to this folder.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <string>
#include <vector>

#include "graphfuse/compat/op_def.h"
#include "graphfuse/compat/rule_spec.h"
#include "graphfuse/op_defs/schema.pb.h"
#include "graphfuse/op_defs/text_file.h"

namespace graphfuse {

using Locations = google::protobuf::TextFormat::ParseInfoTree;

absl::Status ParseTextProto(const TextFile& file, google::protobuf::Message& message, Locations* locations);

// Also refuses a file from a later release.
template <typename Message>
absl::StatusOr<Message> ParseSchemaFile(const TextFile& file, Locations* locations = nullptr) {
  Message message;
  GF_RETURN_IF_ERROR(ParseTextProto(file, message, locations));
  if (message.format_version() != 1) {
    return Invalid("{}: format_version {} needs a later graphfuse", file.name, message.format_version());
  }
  return message;
}

// "file:line" for each entry of a repeated field of the file's top message.
Strings PlacesOf(const TextFile& file, const google::protobuf::Message& message, const Locations& locations,
                 const std::string& field);

// An op's own type, or one entry of its `each`.
struct OpName {
  std::string type, core;
};
std::vector<OpName> NamesOf(const schema::Op& op);

// `definition` gives the kinds of attributes that state none. It may be null.
absl::StatusOr<AttrCompat> ReadAttr(const schema::Attr& attr, const OpCompat* definition = nullptr);
absl::StatusOr<OpCompat> ReadCompat(const schema::Op& op, const OpCompat* definition = nullptr);
// `core` is null unless the op is bound to one.
absl::StatusOr<OpDef> ReadOpDef(const schema::Op& op, const std::string& dialect, const std::string& type,
                                const OpDef* core);
std::vector<RuleSpec> ReadRules(const google::protobuf::RepeatedPtrField<schema::Rule>& rules, const Strings& places);

}  // namespace graphfuse
