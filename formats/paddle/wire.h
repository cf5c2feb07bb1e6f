// Between the messages of program.proto and the IR's types and attributes.
#pragma once

#include <span>
#include <string>

#include "graphfuse/formats/paddle/program.pb.h"
#include "graphfuse/ir/attribute.h"

namespace graphfuse::paddle {

// Kinds of variable.
inline constexpr int kDenseTensor = 7, kFeedList = 9, kFetchList = 10, kRaw = 17;

// std::monostate for a block, a variable or a complex number.
Attribute ReadAttribute(const wire::Attr& attr);
// `type` is a schema::AttrType. With SCALAR, the value's own kind decides.
void WriteAttribute(std::string_view name, const Attribute& value, int type, wire::Attr& attr);

const wire::Attr* FindAttr(const wire::Op& op, std::string_view name);
// The variables in a slot; none if it is absent.
const google::protobuf::RepeatedPtrField<std::string>& VariablesIn(
    const google::protobuf::RepeatedPtrField<wire::Slot>& slots, std::string_view name);

inline bool IsDense(const wire::Variable& variable) { return variable.type().kind() == kDenseTensor; }
// Whether the variable has a record among the weights.
bool IsStored(const wire::Variable& variable);
// What the file declares. Negative dims are unknown. Any but a dense tensor has an unknown dtype and rank.
Type DeclaredType(const wire::Variable& variable);
void WriteType(const Type& type, wire::TensorType& tensor);

}  // namespace graphfuse::paddle
