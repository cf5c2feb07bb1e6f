#include "graphfuse/formats/paddle/wire.h"

#include <limits>

#include "graphfuse/compat/op_compat.h"
#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::paddle {
namespace {

enum ScalarKind : uint8_t { kFlag = 1, kInteger = 2, kReal = 3 };

template <typename List, typename Field>
List ListOf(const Field& field) {
  return List(field.begin(), field.end());
}

Attribute ReadScalar(const wire::Scalar& scalar) {
  if (scalar.kind() == kFlag) return scalar.flag();
  if (scalar.kind() == kInteger) return scalar.integer();
  return scalar.kind() == kReal ? scalar.real() : Attribute();
}

Attribute ReadScalars(const wire::Attr& attr) {
  Ints ints;
  Floats floats;
  for (const wire::Scalar& scalar : attr.scalars()) {
    if (scalar.kind() == kReal) floats.push_back(scalar.real());
    if (scalar.kind() == kFlag || scalar.kind() == kInteger)
      ints.push_back(scalar.kind() == kFlag ? scalar.flag() : scalar.integer());
  }
  return std::ssize(ints) == attr.scalars_size()     ? ints
         : std::ssize(floats) == attr.scalars_size() ? floats
                                                     : Attribute();
}

// Slice bounds are the only numbers that may not fit, and they mean the same when saturated.
int32_t Saturate(int64_t number) {
  return static_cast<int32_t>(
      std::clamp<int64_t>(number, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max()));
}

}  // namespace

Attribute ReadAttribute(const wire::Attr& attr) {
  switch (attr.type()) {
    case schema::BOOLEAN: return attr.flag();
    case schema::INT: return int64_t{attr.i32()};
    case schema::LONG: return attr.i64();
    case schema::FLOAT: return double{attr.f32()};
    case schema::FLOAT64: return attr.f64();
    case schema::STRING: return attr.text();
    case schema::BOOLEANS: return ListOf<Ints>(attr.flags());
    case schema::INTS: return ListOf<Ints>(attr.i32s());
    case schema::LONGS: return ListOf<Ints>(attr.i64s());
    case schema::FLOATS: return ListOf<Floats>(attr.f32s());
    case schema::FLOAT64S: return ListOf<Floats>(attr.f64s());
    case schema::STRINGS: return ListOf<Strings>(attr.texts());
    case schema::SCALAR: return ReadScalar(attr.scalar());
    case schema::SCALARS: return ReadScalars(attr);
    default: return {};
  }
}

void WriteAttribute(std::string_view name, const Attribute& value, int type, wire::Attr& attr) {
  constexpr int kByKind[] = {schema::INT,    schema::BOOLEAN, schema::INT,    schema::FLOAT,
                             schema::STRING, schema::INTS,    schema::FLOATS, schema::STRINGS};
  attr.set_name(std::string(name));
  attr.set_type(type == schema::SCALAR ? kByKind[value.index()] : type);
  const auto as = [&]<typename T>(T, AttrKind kind) { return std::get<T>(Coerce(value, kind).value_or(T())); };
  const Ints ints = as(Ints(), AttrKind::kInts);
  const Floats floats = as(Floats(), AttrKind::kFloats);
  switch (attr.type()) {
    case schema::BOOLEAN: return attr.set_flag(as(false, AttrKind::kBool));
    case schema::INT: return attr.set_i32(Saturate(as(int64_t(), AttrKind::kInt)));
    case schema::LONG: return attr.set_i64(as(int64_t(), AttrKind::kInt));
    case schema::FLOAT: return attr.set_f32(static_cast<float>(as(0.0, AttrKind::kFloat)));
    case schema::FLOAT64: return attr.set_f64(as(0.0, AttrKind::kFloat));
    case schema::STRING: return attr.set_text(as(std::string(), AttrKind::kString));
    case schema::BOOLEANS: return attr.mutable_flags()->Add(ints.begin(), ints.end());
    case schema::LONGS: return attr.mutable_i64s()->Add(ints.begin(), ints.end());
    case schema::FLOATS: return attr.mutable_f32s()->Add(floats.begin(), floats.end());
    case schema::FLOAT64S: return attr.mutable_f64s()->Add(floats.begin(), floats.end());
    case schema::INTS:
      for (const int64_t number : ints) attr.add_i32s(Saturate(number));
      return;
    case schema::STRINGS:
      for (const std::string& text : as(Strings(), AttrKind::kStrings)) attr.add_texts(text);
      return;
    default:
      for (size_t i = 0; i < floats.size(); ++i) {
        wire::Scalar& scalar = *attr.add_scalars();
        scalar.set_kind(ints.empty() ? kReal : kInteger);
        ints.empty() ? scalar.set_real(floats[i]) : scalar.set_integer(ints[i]);
      }
  }
}

const wire::Attr* FindAttr(const wire::Op& op, std::string_view name) {
  const auto found =
      std::find_if(op.attrs().begin(), op.attrs().end(), [&](const wire::Attr& attr) { return attr.name() == name; });
  return found == op.attrs().end() ? nullptr : &*found;
}

const google::protobuf::RepeatedPtrField<std::string>& VariablesIn(
    const google::protobuf::RepeatedPtrField<wire::Slot>& slots, std::string_view name) {
  const auto found =
      std::find_if(slots.begin(), slots.end(), [&](const wire::Slot& slot) { return slot.name() == name; });
  return (found == slots.end() ? wire::Slot::default_instance() : *found).variables();
}

bool IsStored(const wire::Variable& variable) {
  const int kind = variable.type().kind();
  return variable.persistable() && kind != kFeedList && kind != kFetchList && kind != kRaw;
}

Type DeclaredType(const wire::Variable& variable) {
  const wire::TensorType& tensor = variable.type().dense().tensor();
  if (!IsDense(variable) || !tensor.has_dtype()) return {};
  Type type{DTypeOfCode(tensor.dtype()).dtype};
  if (tensor.dims_size() > kMaxRank) return type;
  type.shape.emplace();
  for (const int64_t dim : tensor.dims()) type.shape->push_back(dim < 0 ? Dim::Unknown() : dim);
  return type;
}

void WriteType(const Type& type, wire::TensorType& tensor) {
  if (type.dtype != DType::kUnknown || !tensor.has_dtype()) {
    tensor.set_dtype(static_cast<int>(CodeOf(type.dtype == DType::kUnknown ? DType::kF32 : type.dtype)));
  }
  tensor.clear_dims();
  for (const Dim& dim : type.shape.value_or(Dims())) tensor.add_dims(dim.is_static() ? dim.value() : -1);
}

}  // namespace graphfuse::paddle
