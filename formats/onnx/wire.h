// Between the messages of model.proto and the IR's types, tensors and attributes.
#pragma once

#include "graphfuse/formats/onnx/payloads.h"

namespace graphfuse::onnx {

enum AttrType : uint8_t { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };

DType DTypeOfCode(int64_t code);
int CodeOf(DType dtype);

// Anything but a tensor has an unknown dtype and rank.
Type ReadType(const wire::ValueInfo& info);
// Overwrites the dims that `type` knows by size or, if `with_symbols`, by name.
void WriteType(const Type& type, bool with_symbols, wire::ValueInfo& info);

// Holds nothing if the dtype is not one that we compute with.
absl::StatusOr<Tensor> ReadTensor(const wire::Tensor& tensor, const Payloads& payloads);
void WriteTensor(const Tensor& data, Payloads& payloads, wire::Tensor& tensor);

// std::monostate for a tensor, a graph or a type.
Attribute ReadAttribute(const wire::Attr& attr);
void WriteAttribute(std::string_view name, const Attribute& value, wire::Attr& attr);

}  // namespace graphfuse::onnx
