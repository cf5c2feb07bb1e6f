#include "graphfuse/formats/onnx/payloads.h"

#include <absl/strings/numbers.h>

#include <limits>

#include "graphfuse/formats/locate.h"

namespace graphfuse::onnx {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestMessage = std::numeric_limits<int>::max() - (1 << 20);

constexpr int kExternal = 1;
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// The messages on the way to a tensor.
enum class Holder : uint8_t { kNone, kModel, kFunction, kGraph, kNode, kAttr, kSparse, kTensor };

Holder HolderIn(Holder outer, uint64_t field) {
  using enum Holder;
  switch (outer) {
    case kModel:
      return field == wire::Model::kGraphFieldNumber       ? kGraph
             : field == wire::Model::kFunctionsFieldNumber ? kFunction
                                                           : kNone;
    case kFunction: return field == wire::Function::kNodesFieldNumber ? kNode : kNone;
    case kGraph:
      return field == wire::Graph::kNodesFieldNumber                ? kNode
             : field == wire::Graph::kInitializersFieldNumber       ? kTensor
             : field == wire::Graph::kSparseInitializersFieldNumber ? kSparse
                                                                    : kNone;
    case kNode: return field == wire::Node::kAttrsFieldNumber ? kAttr : kNone;
    case kAttr:
      return field == wire::Attr::kTensorFieldNumber || field == wire::Attr::kTensorsFieldNumber ? kTensor
             : field == wire::Attr::kGraphFieldNumber || field == wire::Attr::kGraphsFieldNumber ? kGraph
                                                                                                 : kNone;
    case kSparse: return field <= wire::SparseTensor::kIndicesFieldNumber ? kTensor : kNone;
    default: return kNone;
  }
}

void PutVarint(uint64_t number, std::string& to) {
  for (; number >= 0x80; number >>= 7) to += static_cast<char>(number | 0x80);
  to += static_cast<char>(number);
}

std::string Header(uint64_t field, WireType type, uint64_t number) {
  std::string header;
  PutVarint(field << 3 | type, header);
  PutVarint(number, header);
  return header;
}

// Protobuf's own streams stop at 2 GB, and an exporter may not.
struct Field {
  // Takes one field from the front of `rest`. False if it is malformed.
  bool Read(std::string_view& rest) {
    const char* start = rest.data();
    uint64_t tag = 0;
    if (!TakeVarint(rest, tag) || tag >> 3 == 0) return false;
    number = tag >> 3, type = tag & 7, value = 0;
    if ((type == kVarint || type == kBytes) ? !TakeVarint(rest, value) : type != kFixed32 && type != kFixed64)
      return false;
    const uint64_t size = type == kBytes ? value : type == kFixed64 ? 8 : type == kFixed32 ? 4 : 0;
    if (size > rest.size()) return false;
    body = rest.substr(0, size);
    rest.remove_prefix(size);
    whole = {start, rest.data()};
    return true;
  }

  static bool TakeVarint(std::string_view& rest, uint64_t& result) {
    for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest[0]);
      rest.remove_prefix(1);
      result |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  uint64_t number, type, value;
  std::string_view body, whole;
};

void Append(std::string_view bytes, Pieces& to) {
  if (to.empty() || !std::holds_alternative<std::string>(to.back())) to.emplace_back();
  std::get<std::string>(to.back()) += bytes;
}

// Copies a message. `replace` sees each field of a tensor, and returns true if it has appended something in its place.
// Messages below `least` bytes are not looked into.
template <typename Replace>
bool CopyMessage(std::string_view message, Holder holder, size_t least, int depth, Pieces& to, Replace replace) {
  for (Field field{}; !message.empty();) {
    if (!field.Read(message) || depth > 4 * kMaxNesting) return false;
    const Holder inner =
        field.type == kBytes && field.body.size() >= least ? HolderIn(holder, field.number) : Holder::kNone;
    if (inner == Holder::kNone) {
      if (holder != Holder::kTensor || !replace(field, to)) Append(field.whole, to);
      continue;
    }
    Pieces body;
    if (!CopyMessage(field.body, inner, least, depth + 1, body, replace)) return false;
    Append(Header(field.number, kBytes, SizeOf(body)), to);
    for (Piece& piece : body) {
      const auto* bytes = std::get_if<std::string>(&piece);
      bytes ? Append(*bytes, to) : to.push_back(std::move(piece));
    }
  }
  return true;
}

void ForEachTensor(wire::Graph& graph, absl::FunctionRef<void(wire::Tensor&)> visit);

void ForEachTensor(google::protobuf::RepeatedPtrField<wire::Node>& nodes,
                   absl::FunctionRef<void(wire::Tensor&)> visit) {
  for (wire::Node& node : nodes) {
    for (wire::Attr& attr : *node.mutable_attrs()) {
      if (attr.has_tensor()) visit(*attr.mutable_tensor());
      if (attr.has_graph()) ForEachTensor(*attr.mutable_graph(), visit);
      for (wire::Tensor& tensor : *attr.mutable_tensors()) visit(tensor);
      for (wire::Graph& graph : *attr.mutable_graphs()) ForEachTensor(graph, visit);
    }
  }
}

void ForEachTensor(wire::Graph& graph, absl::FunctionRef<void(wire::Tensor&)> visit) {
  for (wire::Tensor& tensor : *graph.mutable_initializers()) visit(tensor);
  for (wire::SparseTensor& sparse : *graph.mutable_sparse_initializers())
    visit(*sparse.mutable_values()), visit(*sparse.mutable_indices());
  ForEachTensor(*graph.mutable_nodes(), visit);
}

void ForEachTensor(wire::Model& model, absl::FunctionRef<void(wire::Tensor&)> visit) {
  ForEachTensor(*model.mutable_graph(), visit);
  for (wire::Function& function : *model.mutable_functions()) ForEachTensor(*function.mutable_nodes(), visit);
}

class ExternalData {
 public:
  explicit ExternalData(Model& model) : model_(model) {}

  absl::StatusOr<Tensor> BytesOf(const wire::Tensor& tensor) {
    StringMap<std::string> entries = {{"offset", "0"}};
    for (const wire::Entry& entry : tensor.external()) entries[entry.key()] = entry.value();
    std::shared_ptr<Storage>& file = files_[entries["location"]];
    if (file == nullptr) {
      GF_ASSIGN_OR_RETURN(file, Open(entries["location"]));
    }
    int64_t offset = 0, length = 0;
    const bool has_length = entries.contains("length");
    if (!absl::SimpleAtoi(entries["offset"], &offset) || offset < 0 ||
        (has_length && !absl::SimpleAtoi(entries["length"], &length))) {
      return Invalid("its offset or length is no number");
    }
    if (!has_length) length = std::max<int64_t>(0, static_cast<int64_t>(file->size()) - offset);
    return At(entries["location"], Tensor::Within(file, offset, DType::kU8, {length}));
  }

 private:
  absl::StatusOr<std::shared_ptr<Storage>> Open(const std::string& location) {
    GF_ASSIGN_OR_RETURN(const fs::path name, RelativePathOf(location));
    // In a Hugging Face cache, the model and its data are both links into one other folder.
    const std::array folders = {fs::canonical(FolderOf(model_.path)), fs::canonical(model_.path).parent_path()};
    const fs::path path = fs::exists(folders[0] / name) || !fs::exists(folders[1] / name)
                              ? model_.path.parent_path() / name
                              : folders[1] / name;
    GF_ASSIGN_OR_RETURN(std::shared_ptr<Storage> file, Storage::Map(path));
    if (std::ranges::all_of(folders, [&](const fs::path& folder) {
          return *fs::canonical(path).lexically_relative(folder).begin() == "..";
        })) {
      return Invalid("{} is a link that leads outside the model's folder", path.string());
    }
    model_.files.push_back(path);
    return file;
  }

  Model& model_;
  StringMap<std::shared_ptr<Storage>> files_;
};

}  // namespace

absl::StatusOr<bool> ParseModelFile(Model& model, wire::Model& message, Payloads& payloads) {
  GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(model.path));
  Pieces skeleton(1);
  size_t evicted = 0;
  const bool copied =
      CopyMessage(file->text(), Holder::kModel, kLeastPayload, 0, skeleton, [&](const Field& field, Pieces& to) {
        // Packed floats are raw bytes too.
        const bool is_raw =
            field.number == wire::Tensor::kRawFieldNumber || field.number == wire::Tensor::kFloatsFieldNumber;
        if (!is_raw || field.type != kBytes || field.body.size() < kLeastPayload) return false;
        Append(Header(wire::Tensor::kPayloadFieldNumber, kVarint, payloads.size()), to);
        payloads.push_back(
            *Tensor::Within(file, field.body.data() - file->text().data(), DType::kU8, {std::ssize(field.body)}));
        file->EvictBehind(payloads.back().offset(), evicted);
        return true;
      });
  const std::string& bytes = std::get<std::string>(skeleton[0]);
  if (!copied || bytes.size() > kLargestMessage || !message.ParseFromString(bytes) || !message.has_graph() ||
      !message.has_ir_version()) {
    const std::string_view start = file->text().substr(0, 8);
    return Invalid("{}: {}", model.path.string(),
                   start.empty() ? "the file is empty"
                   : start.starts_with("PK") || start.starts_with("\x80\x02")
                       ? "this looks like a PyTorch file, not an ONNX model"
                   : start.ends_with("TFL3") || start.starts_with("\x89HDF")
                       ? "this looks like a TensorFlow file, not an ONNX model"
                       : "not an ONNX model, or cut short");
  }
  file->Evict(file->data(), file->size());

  ExternalData external(model);
  absl::Status status;
  const size_t inside = payloads.size();
  ForEachTensor(message, [&](wire::Tensor& tensor) {
    if (tensor.has_payload() && static_cast<size_t>(tensor.payload()) >= inside)
      status.Update(Invalid("a tensor has an unknown field"));
    if (tensor.location() != kExternal || !status.ok()) return;
    const absl::StatusOr<Tensor> data = external.BytesOf(tensor);
    status = At(fmt::format("the external data of {}", Quote(tensor.name())), data.status());
    tensor.clear_external();
    tensor.clear_location();
    tensor.set_payload(static_cast<int>(payloads.size()));
    payloads.push_back(data.value_or(Tensor()));
  });
  GF_RETURN_IF_ERROR(At(model.path.native(), status));
  return payloads.size() > inside;
}

absl::Status WriteModelFile(wire::Model& message, const Payloads& payloads, bool external, const fs::path& name,
                            OutputFiles& files) {
  size_t total = message.ByteSizeLong();
  ForEachTensor(message, [&](const wire::Tensor& tensor) {
    total += tensor.has_payload() ? payloads[tensor.payload()].byte_size() : 0;
  });
  if (external || total > kLargestMessage) {
    const fs::path data_name = fs::path(name).concat(".data");
    Pieces data;
    size_t offset = 0;
    ForEachTensor(message, [&](wire::Tensor& tensor) {
      const size_t size = tensor.has_payload() ? payloads[tensor.payload()].byte_size() : 0;
      if (size < kLeastPayload) return;
      // Runtimes map the large ones.
      const size_t gap = -offset % (size < (1 << 20) ? 8 : 4096);
      data.insert(data.end(), {std::string(gap, '\0'), payloads[tensor.payload()]});
      offset += gap;
      for (const auto& [key, value] : {std::pair{"location", data_name.string()},
                                       {"offset", std::to_string(offset)},
                                       {"length", std::to_string(size)}}) {
        wire::Entry& entry = *tensor.add_external();
        entry.set_key(key);
        entry.set_value(value);
      }
      offset += size;
      tensor.set_location(kExternal);
      tensor.clear_payload();
    });
    if (!data.empty()) GF_RETURN_IF_ERROR(files.Write(data_name, data));
  }
  Pieces pieces;
  const bool copied =
      CopyMessage(message.SerializeAsString(), Holder::kModel, 0, 0, pieces, [&](const Field& field, Pieces& to) {
        if (field.number != wire::Tensor::kPayloadFieldNumber || field.type != kVarint) return false;
        Append(Header(wire::Tensor::kRawFieldNumber, kBytes, payloads[field.value].byte_size()), to);
        to.emplace_back(payloads[field.value]);
        return true;
      });
  if (!copied || pieces.empty()) return Invalid("{}: the model does not fit into a protobuf message", name.string());
  return files.Write(name, pieces);
}

}  // namespace graphfuse::onnx
