#include "graphfuse/formats/npz.h"

#include <absl/cleanup/cleanup.h>
#include <zip.h>

#include <cstring>

#include "graphfuse/formats/locate.h"
#include "graphfuse/formats/output_files.h"
#include "graphfuse/ir/lexer.h"
#include "graphfuse/ir/strings.h"
#include "graphfuse/ops/indexing.h"

namespace graphfuse {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY", kEnding = ".npy";

struct Code {
  std::string_view name;
  DType dtype;
};
constexpr std::array<Code, 12> kCodes = {{{"b1", DType::kBool},
                                          {"i1", DType::kI8},
                                          {"u1", DType::kU8},
                                          {"i2", DType::kI16},
                                          {"u2", DType::kU16},
                                          {"i4", DType::kI32},
                                          {"u4", DType::kU32},
                                          {"i8", DType::kI64},
                                          {"u8", DType::kU64},
                                          {"f2", DType::kF16},
                                          {"f4", DType::kF32},
                                          {"f8", DType::kF64}}};

struct Header {
  std::string descr;
  bool fortran_order = false;
  Ints shape;
};

// A Python dict, whose tokens happen to be ours.
absl::StatusOr<Header> ParseHeader(std::string_view text) {
  GF_ASSIGN_OR_RETURN(TokenStream tokens, TokenStream::Of(text));
  Header header;
  GF_RETURN_IF_ERROR(tokens.Expect("{"));
  GF_RETURN_IF_ERROR(tokens.ListUntil("}", [&]() -> absl::Status {
    const Token key = tokens.Take();
    GF_RETURN_IF_ERROR(tokens.Expect(":"));
    const Token value = tokens.Take();
    if (key.literal == Attribute("fortran_order")) header.fortran_order = value.text == "True";
    if (const auto* descr = std::get_if<std::string>(&value.literal)) header.descr = *descr;
    if (value.text != "(") return absl::OkStatus();
    return tokens.ListUntil(")", [&] {
      const auto* dim = std::get_if<int64_t>(&tokens.Take().literal);
      if (dim != nullptr) header.shape.push_back(*dim);
      return dim ? absl::OkStatus() : tokens.Expected("a size");
    });
  }));
  return header;
}

absl::StatusOr<Tensor> ParseNpy(const std::shared_ptr<Storage>& file) {
  const std::string_view bytes = file->text();
  if (bytes.size() < 12 || !bytes.starts_with(kMagic)) return Invalid("not a NumPy array");
  const size_t start = bytes[6] == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], start - 8);
  absl::StatusOr<Header> header = ParseHeader(bytes.substr(start, length));
  const Code* code = header.ok() && !header->descr.empty() ? FindNamed(kCodes, header->descr.substr(1)) : nullptr;
  if (code == nullptr)
    return Invalid("its dtype {} is not bool, an integer or a float of up to 64 bits",
                   Quote(header.ok() ? header->descr : "?"));
  if (header->fortran_order) std::ranges::reverse(header->shape);
  GF_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Within(file, start + length, code->dtype, header->shape));
  for (size_t at = 0, size = SizeOf(code->dtype); header->descr[0] == '>' && at < tensor.byte_size(); at += size) {
    std::reverse(tensor.mutable_bytes() + at, tensor.mutable_bytes() + at + size);
  }
  return header->fortran_order ? Permute(tensor, Progression(tensor.rank(), -1, tensor.rank() - 1))
                               : tensor.To(code->dtype);
}

absl::StatusOr<Tensor> ReadEntry(zip_t* archive, const zip_stat_t& entry, size_t archive_size) {
  // Deflate cannot shrink anything further than this.
  if (entry.size / 1100 > archive_size) return Invalid("its stated size is impossible");
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (file == nullptr) return Invalid("{}", zip_strerror(archive));
  const std::shared_ptr<Storage> bytes = Storage::Allocate(entry.size);
  // The checksum is tested only by a read that reaches the end.
  char beyond = 0;
  if (zip_fread(file.get(), bytes->data(), entry.size) != static_cast<int64_t>(entry.size) ||
      zip_fread(file.get(), &beyond, 1) != 0) {
    return Invalid("it is damaged: {}", zip_file_strerror(file.get()));
  }
  return ParseNpy(bytes);
}

std::string FormatNpy(const Tensor& given) {
  const Tensor tensor = given.dtype() == DType::kBF16 ? given.To(DType::kF32) : given;
  const std::string_view code = std::ranges::find(kCodes, tensor.dtype(), &Code::dtype)->name;
  const std::string shape = Join(
      tensor.shape(), [](int64_t dim) { return fmt::format("{},", dim); }, " ");
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   code[1] == '1' ? '|' : '<', code, shape);
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                          static_cast<char>(header.size() >> 8)};
  return fmt::format("{}{}{}{}", kMagic, version_and_length, header, tensor.text());
}

absl::StatusOr<std::string> FormatNpz(const NamedTensors& arrays) {
  zip_source_t* buffer = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  const absl::Cleanup freer = [&] { zip_source_free(buffer); };
  zip_source_keep(buffer);
  zip_t* archive = zip_open_from_source(buffer, ZIP_TRUNCATE, nullptr);
  std::vector<std::string> entries(arrays.size());
  bool good = true;
  for (size_t i = 0; good && i < arrays.size(); ++i) {
    entries[i] = FormatNpy(arrays[i].tensor);
    zip_source_t* entry = zip_source_buffer(archive, entries[i].data(), entries[i].size(), 0);
    const int64_t index =
        zip_file_add(archive, (arrays[i].name + std::string(kEnding)).c_str(), entry, ZIP_FL_OVERWRITE);
    if (index < 0) zip_source_free(entry);
    good = index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
  }
  if (!good || zip_close(archive) != 0) {
    const absl::Cleanup discarder = [&] { zip_discard(archive); };
    return Invalid("{}", zip_strerror(archive));
  }
  zip_stat_t facts;
  if (zip_source_stat(buffer, &facts) != 0 || zip_source_open(buffer) != 0) return Invalid("there is nothing to write");
  std::string bytes(facts.size, '\0');
  zip_source_read(buffer, bytes.data(), bytes.size());
  zip_source_close(buffer);
  return bytes;
}

}  // namespace

absl::StatusOr<NamedTensors> ReadNpz(const std::filesystem::path& path) {
  GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(path));
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr),
                                                               zip_discard);
  if (archive == nullptr) {
    const bool lone_array = file->text().starts_with(kMagic);
    return Invalid("{}: {}", path.string(),
                   lone_array ? "one unnamed array; save the inputs by name with numpy.savez"
                              : "not an .npz archive, or cut short");
  }
  NamedTensors arrays;
  zip_stat_t entry;
  for (uint64_t index = 0; zip_stat_index(archive.get(), index, 0, &entry) == 0; ++index) {
    std::string name = entry.name;
    if (name.ends_with(kEnding)) name.resize(name.size() - kEnding.size());
    GF_ASSIGN_OR_RETURN(Tensor tensor, At(fmt::format("{}: array {}", path.string(), Quote(name)),
                                          ReadEntry(archive.get(), entry, file->size())));
    arrays.push_back({std::move(name), std::move(tensor)});
  }
  return arrays;
}

absl::Status WriteNpz(const std::filesystem::path& path, const NamedTensors& arrays,
                      const std::vector<std::filesystem::path>& inputs) {
  Pieces pieces;
  GF_ASSIGN_OR_RETURN(pieces.emplace_back(), At(path.native(), FormatNpz(arrays)));
  GF_ASSIGN_OR_RETURN(OutputFiles files, OutputFiles::In(FolderOf(path), inputs));
  GF_RETURN_IF_ERROR(files.Write(path.filename(), pieces));
  return files.Commit(path.filename());
}

}  // namespace graphfuse
