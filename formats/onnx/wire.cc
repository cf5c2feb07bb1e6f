#include "graphfuse/formats/onnx/wire.h"

#include <cstring>

namespace graphfuse::onnx {
namespace {

using enum DType;
constexpr std::array kByCode = {kUnknown, kF32, kU8,  kI8,  kU16, kI16,     kI32,     kI64, kUnknown,
                                kBool,    kF16, kF64, kU32, kU64, kUnknown, kUnknown, kBF16};

// Each number's low bytes are one element.
template <typename List>
absl::StatusOr<Tensor> FromList(const List& list, DType dtype, const Ints& shape) {
  if (list.size() != Product(shape))
    return Invalid("it holds {} elements, and its shape has {}", list.size(), Product(shape));
  Tensor tensor(dtype, shape);
  for (int i = 0; i < list.size(); ++i)
    std::memcpy(tensor.mutable_bytes() + int64_t{i} * SizeOf(dtype), &list.Get(i), SizeOf(dtype));
  return tensor;
}

}  // namespace

DType DTypeOfCode(int64_t code) { return code >= 0 && code < std::ssize(kByCode) ? kByCode[code] : kUnknown; }

int CodeOf(DType dtype) { return static_cast<int>(std::ranges::find(kByCode, dtype) - kByCode.begin()); }

Type ReadType(const wire::ValueInfo& info) {
  const wire::TensorType& tensor = info.type().tensor();
  Type type{DTypeOfCode(tensor.dtype())};
  if (!tensor.has_shape() || tensor.shape().dims_size() > kMaxRank) return type;
  type.shape.emplace();
  for (const wire::Shape::Dim& dim : tensor.shape().dims()) {
    // Exporters also spell "any size" as -1, as "?" or "None", or as one name for both the height and the width.
    const bool is_named = std::ranges::any_of(dim.symbol(), IsNameStart) && dim.symbol() != "None" &&
                          std::ranges::count(tensor.shape().dims(), dim.symbol(), &wire::Shape::Dim::symbol) == 1;
    type.shape->push_back(dim.has_size() && dim.size() >= 0 ? dim.size()
                          : is_named                        ? Dim::Symbol(dim.symbol())
                                                            : Dim::Unknown());
  }
  return type;
}

void WriteType(const Type& type, bool with_symbols, wire::ValueInfo& info) {
  if (type.dtype == kUnknown) return;
  wire::TensorType& tensor = *info.mutable_type()->mutable_tensor();
  tensor.set_dtype(CodeOf(type.dtype));
  if (!type.shape) return;
  auto& dims = *tensor.mutable_shape()->mutable_dims();
  if (dims.size() != type.rank()) dims.Clear();
  for (int i = 0; i < type.rank(); ++i) {
    wire::Shape::Dim& dim = i < dims.size() ? dims[i] : *dims.Add();
    const std::optional<std::string_view> symbol = type.dim(i).symbol_name();
    if (type.dim(i).is_static()) {
      dim.clear_symbol();
      dim.set_size(type.dim(i).value());
    } else if (with_symbols && symbol && *symbol != AnonymousSymbol(info.name(), i)) {
      dim.clear_size();
      dim.set_symbol(std::string(*symbol));
    }
  }
}

absl::StatusOr<Tensor> ReadTensor(const wire::Tensor& tensor, const Payloads& payloads) {
  const DType dtype = DTypeOfCode(tensor.dtype());
  if (dtype == kUnknown) return Tensor();
  const Ints shape(tensor.dims().begin(), tensor.dims().end());
  GF_ASSIGN_OR_RETURN(const size_t size, ByteSize(dtype, shape));
  if (tensor.has_payload() || tensor.has_raw()) {
    const Tensor* payload = tensor.has_payload() ? &payloads[tensor.payload()] : nullptr;
    const size_t stored = payload ? payload->byte_size() : tensor.raw().size();
    if (stored < size) return Invalid("it holds {} bytes, and its shape needs {}", stored, size);
    if (payload != nullptr) return Tensor::Within(payload->storage(), payload->offset(), dtype, shape);
    Tensor data(dtype, shape);
    std::memcpy(data.mutable_bytes(), tensor.raw().data(), size);
    return data;
  }
  if (dtype == kF32) return FromList(tensor.floats(), dtype, shape);
  if (dtype == kF64) return FromList(tensor.doubles(), dtype, shape);
  if (dtype == kI64) return FromList(tensor.int64s(), dtype, shape);
  return dtype == kU32 || dtype == kU64 ? FromList(tensor.uint64s(), dtype, shape)
                                        : FromList(tensor.int32s(), dtype, shape);
}

void WriteTensor(const Tensor& data, Payloads& payloads, wire::Tensor& tensor) {
  tensor.mutable_dims()->Assign(data.shape().begin(), data.shape().end());
  tensor.set_dtype(CodeOf(data.dtype()));
  if (data.byte_size() < kLeastPayload) return tensor.set_raw(std::string(data.text()));
  tensor.set_payload(static_cast<int>(payloads.size()));
  payloads.push_back(data);
}

Attribute ReadAttribute(const wire::Attr& attr) {
  switch (attr.type()) {
    case kFloat: return double{attr.real()};
    case kInt: return attr.integer();
    case kString: return attr.text();
    case kFloats: return Floats(attr.reals().begin(), attr.reals().end());
    case kInts: return Ints(attr.integers().begin(), attr.integers().end());
    case kStrings: return Strings(attr.texts().begin(), attr.texts().end());
    default: return {};
  }
}

void WriteAttribute(std::string_view name, const Attribute& value, wire::Attr& attr) {
  constexpr std::array kByKind = {kInt, kInt, kInt, kFloat, kString, kInts, kFloats, kStrings};
  attr.set_name(std::string(name));
  attr.set_type(kByKind[value.index()]);
  if (const auto* flag = std::get_if<bool>(&value)) attr.set_integer(*flag);
  if (const auto* whole = std::get_if<int64_t>(&value)) attr.set_integer(*whole);
  if (const auto* real = std::get_if<double>(&value)) attr.set_real(static_cast<float>(*real));
  if (const auto* text = std::get_if<std::string>(&value)) attr.set_text(*text);
  if (const auto* ints = std::get_if<Ints>(&value)) attr.mutable_integers()->Add(ints->begin(), ints->end());
  if (const auto* floats = std::get_if<Floats>(&value)) attr.mutable_reals()->Add(floats->begin(), floats->end());
  if (const auto* texts = std::get_if<Strings>(&value)) attr.mutable_texts()->Add(texts->begin(), texts->end());
}

}  // namespace graphfuse::onnx
